// One call of a routine, put together from a command's arguments.
#pragma once

#include <tileyard/v1/tileyard.pb.h>

#include <string>
#include <vector>

#include "client/cli/syntax/command.h"

namespace tileyard {

class Session;

// It becomes the workflow `RESULT = routine(...)`, with any further steps and outputs. The main thread owns
// it, and it runs once. Every method throws a Failure on bad arguments.
class RoutineCall {
 public:
  // The options of a submission, and those of a private cluster.
  static Options options();

  // `result` is the result's variable, or empty for a routine that has none. `arguments` must outlive this.
  RoutineCall(const Arguments& arguments, std::string routine, std::string result);

  // Passes a file or @name, in the tiles of --tile, as the variable `variable` for the parameter `keyword`.
  v1::ArraySource& pass_operand(const std::string& variable, const std::string& operand,
                                const std::string& keyword);
  v1::ArraySource& pass_source(const std::string& variable, const v1::ArraySource& source,
                               const std::string& keyword);
  void pass(const std::string& keyword, const std::string& expression);

  // A step after the call.
  void then(const std::string& step) { later_steps_.push_back(step); }
  // Sends a variable, or "VARIABLE.FIELD", where the option says, and returns whether it was given.
  bool send(const std::string& key, const std::string& option);
  void send_to_operand(const std::string& key, const std::string& operand);
  // For a result with several parts, which --output can only keep in the cluster. `parts` names the options
  // that write them to files.
  void keep_record(const std::string& parts);
  // Prints a small array.
  void print(const std::string& key);
  // Prints a field of the result that is a number.
  void print_number(const std::string& field);
  bool has_outputs() const { return !request_.workflow().outputs().empty(); }

  // Keeps the routine from reusing an input's memory unless it is told to.
  void preserve_inputs() { preserve_inputs_ = true; }
  // For a routine that the user has named: a plugin's then comes before the built-in one.
  void prefer_plugins() { named_by_user_ = true; }

  // In the session, if one is given, and otherwise in the cluster that the arguments lead to.
  Report run(Session* session = nullptr);

 private:
  const Arguments& arguments_;
  std::string routine_;
  std::string result_;
  v1::SubmitJobRequest request_;
  std::vector<std::string> passed_;
  std::vector<std::string> later_steps_;
  std::vector<std::string> printed_numbers_;
  bool preserve_inputs_ = false;
  bool named_by_user_ = false;
};

}  // namespace tileyard
