#include "client/cli/routines/call_command.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "client/cli/launching/session.h"
#include "client/cli/routines/routine_call.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/transfers/operand.h"
#include "core/formats/text/number_text.h"
#include "core/signature/signature.h"
#include "core/signature/suggestion.h"

namespace tileyard {
namespace {

constexpr const char* kResult = "result";

struct Word {
  // Empty for an argument by position.
  std::string keyword;
  std::string value;
};

Word split_word(const std::string& word) {
  const std::size_t equals = word.find('=');
  const std::string keyword = word.substr(0, equals);
  const auto in_name = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  if (equals == std::string::npos || equals == 0 || !std::ranges::all_of(keyword, in_name)) return {"", word};
  return {keyword, word.substr(equals + 1)};
}

Signature signature_of(const Session& session, const std::string& name) {
  std::vector<std::string> known;
  for (const v1::Function& function : must(session.client().list_functions())) {
    if (!function.routine()) continue;
    if (function.name() == name) return must(Signature::parse(function.signature(), true));
    known.push_back(function.name());
  }
  Failure failure = bad_input("there is no routine '", name, "'", suggestion(name, known));
  failure.remedy = "'tileyard kernels' lists them.";
  throw Failure(failure);
}

bool takes_operand(const Parameter& parameter, const std::string& value) {
  if (parameter.kind == Parameter::Kind::array || parameter.kind == Parameter::Kind::record) return true;
  return parameter.kind == Parameter::Kind::any && !parse_complex(value) && looks_like_operand(value);
}

std::string expression_for(const Parameter& parameter, const std::string& value) {
  const bool literal = value == "true" || value == "false" || value == "none" || parse_complex(value);
  return literal && parameter.kind != Parameter::Kind::text ? value : text_literal(value);
}

// `changed` is the variable of the first array that the routine changes in place, if there is one.
void direct_result(RoutineCall& call, const Arguments& arguments, const Signature& signature,
                   const std::string& changed) {
  for (const std::string& part : arguments.all("--part")) {
    const auto [field, operand] = split_word(part);
    if (field.empty() || operand.empty()) throw bad_input("--part is written FIELD=FILE, not '", part, "'");
    call.send_to_operand(absl::StrCat(kResult, ".", field), operand);
  }
  const bool wanted = arguments.has("--output");
  if (signature.result == Signature::Result::record) {
    call.keep_record("--part FIELD=FILE");
    if (!call.has_outputs()) call.print(kResult);
  } else if (signature.result == Signature::Result::array || signature.result == Signature::Result::any) {
    call.send(kResult, "--output");
    if (!call.has_outputs()) call.print(kResult);
  } else if (wanted && changed.empty()) {
    throw bad_input(signature.name, " gives no array, so leave out -o");
  } else {
    call.send(changed, "--output");
  }
}

Report call(const Arguments& arguments) {
  std::vector<Word> words;
  bool lasting = is_kept(arguments.text("--output"));
  for (const std::string& word : arguments.all("ARGUMENT"))
    lasting |= is_kept(words.emplace_back(split_word(word)).value);
  for (const std::string& part : arguments.all("--part")) lasting |= is_kept(split_word(part).value);
  Session session = lasting ? Session::connect_ready(arguments) : Session::for_computing(arguments);

  const Signature signature = signature_of(session, arguments.text("ROUTINE"));
  std::vector<std::string_view> keywords;
  keywords.reserve(words.size());
  for (const Word& word : words) keywords.emplace_back(word.keyword);
  const std::vector<int> positions = must_accept(signature.bind(keywords));

  RoutineCall call(arguments, signature.name, signature.result == Signature::Result::none ? "" : kResult);
  call.preserve_inputs();
  call.prefer_plugins();
  std::string changed;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Parameter& parameter = signature.parameters[positions[i]];
    const std::string& value = words[i].value;
    if (!takes_operand(parameter, value)) {
      call.pass(parameter.name, expression_for(parameter, value));
      continue;
    }
    const std::string variable = absl::StrCat("operand", i + 1);
    v1::ArraySource& source = call.pass_operand(variable, value, parameter.name);
    if (!parameter.written) continue;
    if (is_kept(value)) source.clear_tile();  // other tiles would make it a copy
    if (changed.empty()) changed = variable;
    if (!is_kept(value) && !arguments.has("--output") && signature.result == Signature::Result::none) {
      throw bad_input(signature.name, " changes ", parameter.name,
                      " in place: say with -o where the result goes");
    }
  }
  direct_result(call, arguments, signature, changed);
  return call.run(&session);
}

}  // namespace

Command call_command() {
  return {"call",
          "Run any routine that 'tileyard kernels' lists.",
          Options{{"ROUTINE", "", "Its name.", Option::required},
                  {"ARGUMENT", "", "A file, @name, number or word; by position, or as PARAMETER=VALUE.",
                   Option::repeated},
                  {"-o,--output", "OUT",
                   "The result, or the array changed in place. Without it, the result is printed."},
                  {"--part", "FIELD=FILE", "One array of a result with several parts. May be repeated.",
                   Option::repeated},
                  tile_option()} +
              RoutineCall::options(),
          {"call multiply A.npy 2.5 -o B.npy", "call sum @A axis=0",
           "call gauss_seidel U.npy sweeps=10 -o V.npy"},
          call};
}

}  // namespace tileyard
