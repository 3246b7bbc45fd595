"""The plain CUDA kernels for Numba, with the same launches and block shapes.

Sizes are compile-time constants, and every literal is made a float32, because Numba would otherwise compute in double.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from numba import cuda, float32, int32, uint32
from numba.cuda import libdevice

from .problem import Array, Problem, version_of

f32 = np.float32
ZERO, HALF, ONE, TWO, LARGEST = f32(0), f32(0.5), f32(1), f32(2), f32(3.4e38)


def dense_kernels(m, n, depth):
    def matmul(a, b, c):
        j, i = cuda.grid(2)
        if j < n and i < m:
            total = ZERO
            for k in range(depth):
                total += a[i * depth + k] * b[k * n + j]
            c[i * n + j] = total

    def gemm(a, b, c):
        # Numba has no `restrict`, with which plain CUDA keeps this sum in a register.
        j, i = cuda.grid(2)
        if j < n and i < m:
            total = c[i * n + j]
            for k in range(depth):
                total += a[i * depth + k] * b[k * n + j]
            c[i * n + j] = total

    def min_plus(a, b, c):
        j, i = cuda.grid(2)
        if j < n and i < m:
            best = LARGEST
            for k in range(depth):
                best = min(best, a[i * depth + k] + b[k * n + j])
            c[i * n + j] = best

    def matvec(a, x, y):
        i = cuda.grid(1)
        if i < m:
            total = ZERO
            for j in range(n):
                total += a[i * n + j] * x[j]
            y[i] = total

    def matvec_transposed(a, x, y):
        j = cuda.grid(1)
        if j < n:
            total = ZERO
            for i in range(m):
                total += a[i * n + j] * x[i]
            y[j] = total

    def transpose(a, out):
        j, i = cuda.grid(2)
        if j < n and i < m:
            out[j * m + i] = a[i * n + j]

    return [matmul, gemm, min_plus, matvec, matvec_transposed, transpose]


def neighbourhood_kernels(m, n, planes):
    def convolution(a, weights, out):
        j, i = cuda.grid(2)
        if j < n and i < m:
            total = ZERO
            for di in range(7):
                for dj in range(7):
                    row, column = min(max(i + di - 3, 0), m - 1), min(max(j + dj - 3, 0), n - 1)
                    total += a[row * n + column] * weights[di * 7 + dj]
            out[i * n + j] = total

    def jacobi_sweep(a, out):
        j, i = cuda.grid(2)
        if 1 <= j < n - 1 and 1 <= i < m - 1:
            at = i * n + j
            out[at] = f32(0.25) * (a[at - n] + a[at - 1] + a[at + 1] + a[at + n])

    def stencil_3d(a, out):
        x, y, z = cuda.grid(3)
        if 1 <= x < n - 1 and 1 <= y < m - 1 and 1 <= z < planes - 1:
            at = (z * m + y) * n + x
            around = a[at - 1] + a[at + 1] + a[at - n] + a[at + n] + a[at - m * n] + a[at + m * n]
            out[at] = f32(0.4) * a[at] + f32(0.1) * around

    return [convolution, jacobi_sweep, stencil_3d]


@cuda.jit(device=True)
def normal_cdf(x):
    t = ONE / (ONE + f32(0.2316419) * abs(x))
    series = t * (f32(-1.821256) + t * f32(1.330274))
    series = t * (f32(0.3193815) + t * (f32(-0.3565638) + t * (f32(1.781478) + series)))
    tail = f32(0.3989423) * math.exp(-HALF * x * x) * series
    return ONE - tail if x > ZERO else tail


@cuda.jit(device=True)
def next_uniform(state):
    following = uint32(state * uint32(1664525) + uint32(1013904223))
    return following, float32(uint32(following >> uint32(8))) * f32(1 / 16777216)


def compute_kernels(m, n, limit):
    turn, pixel = f32(2 * math.pi) / f32(n), f32(3) / f32(n)
    rate, volatility = f32(0.02), f32(0.3)

    def n_body(x, y, z, mass, ax, ay, az):
        i = cuda.grid(1)
        if i < n:
            sum_x = sum_y = sum_z = ZERO
            for j in range(n):
                dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
                inverse = libdevice.rsqrtf(dx * dx + dy * dy + dz * dz + f32(0.01))
                pull = mass[j] * inverse * inverse * inverse
                sum_x += pull * dx
                sum_y += pull * dy
                sum_z += pull * dz
            ax[i], ay[i], az[i] = sum_x, sum_y, sum_z

    def dft(in_real, in_imaginary, out_real, out_imaginary):
        k = cuda.grid(1)
        if k < n:
            real = imaginary = ZERO
            for t in range(n):
                angle = turn * float32(uint32(uint32(t * k) % uint32(n)))
                cosine, sine = math.cos(angle), math.sin(angle)
                real += in_real[t] * cosine + in_imaginary[t] * sine
                imaginary += in_imaginary[t] * cosine - in_real[t] * sine
            out_real[k], out_imaginary[k] = real, imaginary

    def black_scholes(price, strike, years, call, put):
        i = cuda.grid(1)
        if i < n:
            now = price[i]
            spread = volatility * math.sqrt(years[i])
            d1 = (math.log(now / strike[i]) + (rate + HALF * volatility * volatility) * years[i]) / spread
            discounted = strike[i] * math.exp(-rate * years[i])
            value = now * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
            call[i], put[i] = value, value - now + discounted

    def mandelbrot(steps):
        j, i = cuda.grid(2)
        if j < n and i < m:
            real, imaginary = float32(j) * pixel - TWO, float32(i) * pixel - f32(1.5)
            x = y = ZERO
            count = int32(0)
            while count < limit and x * x + y * y <= f32(4):
                x, y = x * x - y * y + real, TWO * x * y + imaginary
                count = int32(count + 1)
            steps[i * n + j] = count

    def monte_carlo(hits):
        i = cuda.grid(1)
        if i < n:
            state, inside = uint32(uint32(i) * uint32(2654435761)), int32(0)
            for _ in range(limit):
                state, x = next_uniform(state)
                state, y = next_uniform(state)
                if x * x + y * y <= ONE:
                    inside = int32(inside + 1)
            hits[i] = inside

    return [n_body, dft, black_scholes, mandelbrot, monte_carlo]


@cuda.jit(device=True)
def store_group_sum(value, sums):
    tree = cuda.shared.array(1024, float32)
    lane, width = cuda.threadIdx.x, cuda.blockDim.x >> 1
    tree[lane] = value
    while width > 0:
        cuda.syncthreads()
        if lane < width:
            tree[lane] += tree[lane + width]
        width >>= 1
    if lane == 0:
        sums[cuda.blockIdx.x] = tree[0]


def memory_kernels(m, n, _):
    def add_partial_sums(partial_sums, result):
        total, width = ZERO, cuda.blockDim.x
        for i in range(cuda.threadIdx.x, (n + width - 1) // width, width):
            total += partial_sums[i]
        store_group_sum(total, result)

    def axpy(x, y):
        i = cuda.grid(1)
        if i < n:
            y[i] += HALF * x[i]

    # Python 3.12 copies a last call into both arms of a conditional argument, and the copies' barriers would deadlock.
    def dot(x, y, sums):
        i = cuda.grid(1)
        term = x[i] * y[i] if i < n else ZERO
        store_group_sum(term, sums)

    def sum(x, sums):
        i = cuda.grid(1)
        term = x[i] if i < n else ZERO
        store_group_sum(term, sums)

    def rescale(x, y):
        i = cuda.grid(1)
        if i < n:
            y[i] = TWO * x[i] + ONE

    def multiply(x, y):
        i = cuda.grid(1)
        if i < n:
            y[i] *= x[i]

    def maximum(x, y):
        i = cuda.grid(1)
        if i < n:
            y[i] = max(y[i], x[i])

    def softmax(a, out):
        i = cuda.grid(1)
        if i < m:
            largest, total = -LARGEST, ZERO
            for j in range(n):
                largest = max(largest, a[i * n + j])
            for j in range(n):
                total += math.exp(a[i * n + j] - largest)
            for j in range(n):
                out[i * n + j] = math.exp(a[i * n + j] - largest) / total

    def histogram(x, counts):
        i = cuda.grid(1)
        if i < n:
            cuda.atomic.add(counts, int32(x[i] * f32(256)), 1)

    def sparse_matvec(row_starts, columns, values, x, y):
        row = cuda.grid(1)
        if row < n:
            total = ZERO
            for at in range(row_starts[row], row_starts[row + 1]):
                total += values[at] * x[columns[at]]
            y[row] = total

    return [add_partial_sums, axpy, dot, sum, rescale, multiply, maximum, softmax, histogram, sparse_matvec]


def solver_kernels(_, n, __):
    def start_solver(b, x, r, p):
        i = cuda.grid(1)
        if i < n:
            x[i], r[i], p[i] = ZERO, b[i], b[i]

    def apply_matrix(p, q):
        i = cuda.grid(1)
        if i < n:
            q[i] = f32(2.1) * p[i] - (p[i - 1] if i > 0 else ZERO) - (p[i + 1] if i < n - 1 else ZERO)

    def advance(r_dot_r, p_dot_q, p, q, x, r):
        i = cuda.grid(1)
        if i < n:
            alpha = r_dot_r[0] / p_dot_q[0]
            x[i] += alpha * p[i]
            r[i] -= alpha * q[i]

    def redirect(next_r_dot_r, r_dot_r, r, p):
        i = cuda.grid(1)
        if i < n:
            p[i] = r[i] + next_r_dot_r[0] / r_dot_r[0] * p[i]

    return [start_solver, apply_matrix, advance, redirect]


def kernels(shape: tuple[int, int, int]) -> dict[str, Any]:
    families = dense_kernels, neighbourhood_kernels, compute_kernels, memory_kernels, solver_kernels
    return {f"plain_{kernel.__name__}": cuda.jit(kernel) for family in families for kernel in family(*shape)}


class Run:
    def __init__(self, problem: Problem, device: str) -> None:
        cuda.select_device(int(device.partition(":")[2]))
        self.problem = problem
        self.arrays = [cuda.to_device(buffer.initial()) for buffer in problem.buffers]
        known = kernels(problem.shape)
        self.candidates = {}
        for listed in problem.launch_lists:
            launches = [
                (
                    version_of(launch["entry"], known)[tuple(launch["groups"]), tuple(listed["block"])],
                    [self.arrays[index] for index in launch["buffers"]],
                )
                for launch in listed["launches"]
            ]
            self.candidates[listed["label"]] = partial(self.launch, launches)

    @staticmethod
    def launch(launches: list[tuple[Any, list[Any]]]) -> None:
        for kernel, arrays in launches:
            kernel(*arrays)
        cuda.synchronize()

    def reset(self) -> None:
        for index in self.problem.result_indices:
            self.arrays[index].copy_to_device(self.problem.buffers[index].initial())

    def results(self) -> list[Array]:
        return [self.arrays[index].copy_to_host() for index in self.problem.result_indices]
