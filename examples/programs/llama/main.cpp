// Continues a prompt with a Llama-architecture language model. Each token is one execution of one graph.

#include "common/program.hpp"
#include "llama/checkpoint.hpp"
#include "llama/model.hpp"
#include "llama/tokenizer.hpp"

#include <gale/gale.hpp>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

namespace {

using program::fail;

std::vector<int> encode_prompt(const llama::Tokenizer& tokenizer, const llama::Config& config, std::string text,
                               bool is_chat) {
  if (is_chat) {
    if (!tokenizer.has_added_token("<|im_start|>"))
      fail("--chat needs a ChatML model; write this model's own markers in the prompt instead");
    text = "<|im_start|>user\n" + text + "<|im_end|>\n<|im_start|>assistant\n";
  }
  std::vector<int> tokens = tokenizer.encode(text);
  if (tokens.empty()) fail("the prompt is empty");
  if (std::ssize(tokens) >= config.positions)
    fail("the prompt has {} tokens, but the model holds only {} with its answer", tokens.size(), config.positions);
  for (const int token : tokens)
    if (token < 0 || token >= config.vocabulary)
      fail("tokenizer.json gives the token {}, but the model has only {}", token, config.vocabulary);
  return tokens;
}

void generate(int argc, char** argv) {
  int most_tokens = 256, seed = 0;
  double temperature = 0;
  bool is_chat = false, prints_ids = false, explains = false;
  const auto operands = program::parse_command_line(
      argc, argv, {"FOLDER PROMPT\nFOLDER holds config.json, tokenizer.json and the weights in safetensors.", 2, 2},
      {{"tokens", &most_tokens, "The most tokens to generate", 1},
       {"temperature", &temperature, "0 always takes the likeliest token", 0, 100},
       {"seed", &seed, "For a temperature above 0"},
       {"chat", &is_chat, "Put the prompt as a user's message to a ChatML model"},
       {"ids", &prints_ids, "Print the numbers of the prompt's tokens, then of the new ones"},
       {"explain", &explains, "Print what the compiler does to each task"}});

  const program::Stopwatch loading;
  llama::Checkpoint checkpoint(operands[0]);
  const llama::Config& config = checkpoint.config;
  const llama::Tokenizer tokenizer(std::move(checkpoint.tokenizer_rules));
  const std::vector<int> prompt = encode_prompt(tokenizer, config, operands[1], is_chat);
  const int prompt_size = static_cast<int>(prompt.size());
  const int positions = std::min(prompt_size + most_tokens, config.positions);

  llama::Step step;
  gale::IntArray chosen(1);
  gale::TaskGraph graph("token");
  const gale::FloatArray logits = llama::add_model(graph, checkpoint, positions, step);
  graph.task("choose", llama::choose, logits, static_cast<float>(temperature), seed, std::ref(step.position), chosen);
  gale::ExecutionPlan plan(graph.snapshot());
  if (explains) fmt::print(stderr, "{}", plan.explain());

  std::int64_t later_compilations = 0;
  const auto token_after = [&](int token) {
    step.token = token;
    const std::int64_t compilations = plan.execute().profile().compilations;
    if (step.position++ > 0) later_compilations += compilations;
    if (chosen.get(0) < 0) fail("the model's logits are not numbers; its weights may be damaged");
    return chosen.get(0);
  };

  int token = token_after(prompt[0]);
  const double load_seconds = loading.seconds();
  const program::Stopwatch reading;
  for (program::Progress progress; step.position < prompt_size;) {
    progress.show("Reading token {} of the prompt's {}", step.position + 1, prompt_size);
    token = token_after(prompt[step.position]);
  }
  const double prompt_seconds = reading.seconds();
  if (prints_ids) {
    for (const int id : prompt) fmt::print("{} ", id);
    fmt::print("\n");
  }

  const program::Stopwatch writing;
  while (true) {
    const bool stops = std::ranges::contains(config.stop_tokens, token);
    if (prints_ids)
      fmt::print("{} ", token);
    else if (!stops)
      fmt::print("{}", tokenizer.decode(token));
    std::fflush(stdout);
    if (stops || step.position + 1 == positions) break;
    token = token_after(token);
  }
  const double answer_seconds = writing.seconds();
  const int later_tokens = step.position - prompt_size;
  fmt::print("\n");
  std::fflush(stdout);
  if (step.position + 1 == config.positions) fmt::print(stderr, "The model holds no more than {} tokens.\n", positions);
  fmt::print(stderr, "{}: ready in {:.2f} s; prompt of {} in {:.0f} ms; {} new", gale::default_device().name(),
             load_seconds, prompt_size, 1e3 * prompt_seconds, later_tokens + 1);
  if (later_tokens > 0) fmt::print(stderr, ", {:.3f} ms each", 1e3 * answer_seconds / later_tokens);
  fmt::print(stderr, "; {} compilations after the first token\n", later_compilations);
}

}  // namespace

int main(int argc, char** argv) { return program::run(generate, argc, argv); }
