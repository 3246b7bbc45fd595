#pragma once

#include "ir/support.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <memory>
#include <string>

// OpenCL's conventions for errors, ownership and queries.

namespace gale::opencl {

inline void check(cl_int status, std::string_view call) {
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY)
    fail("the OpenCL device is out of memory (error {} from {})", status, call);
  if (status != CL_SUCCESS) fail("OpenCL reports error {} from {}", status, call);
}

/// Calls a function that returns an object and reports through its last parameter.
template <class Object, class Create, class... Arguments>
std::shared_ptr<Object> create(std::string_view call, cl_int (*release)(Object*), Create function,
                               Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Object* object = function(arguments..., &status);
  check(status, call);
  return {object, release};
}

template <class Query, class... Arguments>
std::string text_of(Query query, Arguments... arguments) {
  std::size_t size = 0;
  check(query(arguments..., 0, nullptr, &size), "a query");
  std::string text(size, '\0');
  check(query(arguments..., size, text.data(), nullptr), "a query");
  return text.substr(0, text.find('\0'));
}

template <class T>
T property(cl_device_id device, cl_device_info name) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  check(clGetDeviceInfo(device, name, sizeof(T), static_cast<void*>(&value), nullptr), "clGetDeviceInfo");
  return value;
}

}  // namespace gale::opencl
