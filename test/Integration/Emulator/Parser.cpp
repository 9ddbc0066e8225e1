//===- Parser.cpp - Reading the PTX that LLVM writes ----------------------===//

#include "Opcodes.h"

#include <algorithm>
#include <cstring>
#include <sstream>

using namespace emulator;

namespace {
struct Token {
  std::string_view text;
  uint32_t line;
};

struct Variable {
  std::string name;
  uint64_t size = 0, alignment = 0, elementSize = 0;
};

class Parser {
public:
  explicit Parser(Module &module) : module(module) {}
  void parseModule();

private:
  void tokenize();
  std::string_view peek(size_t ahead = 0) const {
    return tokens[std::min(position + ahead, tokens.size() - 1)].text;
  }
  std::string_view take();
  bool consume(std::string_view text);
  void expect(std::string_view text);
  void skipStatement();
  [[noreturn]] void reject(const char *what) const;

  uint64_t parseNumber();
  Operand parseOperand();
  Variable parseVariable();
  void parseStaticVariable(Space space);
  void parseSharedVariable();
  void parseFunction();
  void parseParameters(std::vector<Variable> &parameters);
  void parseStatement();
  void parseRegisters();
  void parseInstruction();
  void parseOperands(Instruction &inst);
  Operand addRegister(const std::string &name) {
    return locals[name] = {function->numRegisters++};
  }

  Module &module;
  std::vector<Token> tokens;
  size_t position = 0;
  std::map<std::string, Operand, std::less<>> globals, locals;

  Function *function = nullptr;
  /// What each label names: one place in the code, or a table of labels.
  std::map<std::string_view, uint64_t> labels;
  std::map<std::string_view, std::vector<std::string_view>> tables;
  /// The branches, by their place, and the labels that they name.
  std::vector<std::pair<size_t, std::string_view>> branches;
};
} // namespace

//===----------------------------------------------------------------------===//
// Tokens
//===----------------------------------------------------------------------===//

void Parser::tokenize() {
  auto isInWord = [](char c) { return isalnum(c) || strchr("_$%.", c); };
  for (uint32_t line = 0; line < module.lines.size(); ++line) {
    std::string_view text = module.lines[line];
    text = text.substr(0, text.find("//"));
    while (!text.empty()) {
      size_t length = std::max<size_t>(
          std::find_if_not(text.begin(), text.end(), isInWord) - text.begin(),
          1);
      if (!isspace(text[0]))
        tokens.push_back({text.substr(0, length), line});
      text.remove_prefix(length);
    }
  }
  tokens.push_back({"", 0});
}

std::string_view Parser::take() {
  if (peek().empty())
    reject("end");
  return tokens[position++].text;
}

bool Parser::consume(std::string_view text) {
  return peek() == text && !take().empty();
}

void Parser::expect(std::string_view text) {
  if (take() != text)
    reject("syntax");
}

void Parser::skipStatement() {
  while (take() != ";")
    continue;
}

void Parser::reject(const char *what) const {
  uint32_t line = tokens[position ? position - 1 : 0].line;
  fail("unknown %s in line %u of the PTX: %s", what, line + 1,
       module.lines[line].c_str());
}

//===----------------------------------------------------------------------===//
// Values and variables
//===----------------------------------------------------------------------===//

uint64_t Parser::parseNumber() {
  bool isNegative = consume("-");
  std::string text(take());
  // A float is written as its bits, such as 0f3F800000.
  bool isFloat = text.find("0f") == 0 || text.find("0d") == 0;
  char *end = nullptr;
  uint64_t value = strtoull(&text[isFloat ? 2 : 0], &end, isFloat ? 16 : 0);
  if (*end && strcmp(end, "U") != 0)
    reject("number");
  return isNegative ? -value : value;
}

Operand Parser::parseOperand() {
  if (peek() == "-" || peek().find_first_of("0123456789") == 0)
    return {Zero, parseNumber()};
  Operand operand;
  if (consume("[")) {
    operand = parseOperand();
    expect("]");
  } else if (auto local = locals.find(peek()); local != locals.end()) {
    take();
    operand = local->second;
  } else if (auto global = globals.find(take()); global != globals.end()) {
    operand = global->second;
    if (function && getSpace(operand.constant) == Space::Shared)
      function->sharedVariables.push_back(getRegionNumber(operand.constant));
  } else {
    reject("name");
  }
  if (consume("+"))
    operand.constant += parseNumber();
  return operand;
}

/// Reads what follows the state space, as in ".align 4 .b8 table[16]".
Variable Parser::parseVariable() {
  Variable variable;
  while (peek().find('.') == 0) {
    std::string_view word = take().substr(1);
    if (word == "align")
      variable.alignment = parseNumber();
    else if (std::optional<Type> type = decodeType(word))
      variable.size = variable.elementSize = type->bits / 8;
    else if (word != "ptr" && word != "global")
      reject("attribute");
  }
  variable.name = take();
  variable.alignment = std::max(variable.alignment, variable.elementSize);
  if (consume("[")) {
    variable.size *= peek() == "]" ? 0 : parseNumber();
    expect("]");
  }
  return variable;
}

void Parser::parseStaticVariable(Space space) {
  Variable variable = parseVariable();
  uint64_t address = allocate(space, variable.size, variable.alignment);
  module.allocations.push_back(address);
  globals[variable.name] = {Zero, address};
  std::fill_n(locate(getDeviceRegions(), address, variable.size), variable.size,
              0);
  if (consume("=")) {
    bool isList = consume("{");
    do {
      uint64_t value = parseNumber();
      memcpy(locate(getDeviceRegions(), address, variable.elementSize), &value,
             variable.elementSize);
      address += variable.elementSize;
    } while (consume(","));
    if (isList)
      expect("}");
  }
  expect(";");
}

void Parser::parseSharedVariable() {
  Variable variable = parseVariable();
  expect(";");
  auto &all = module.sharedVariables;
  size_t number = variable.size ? all.size() : 0;
  all.resize(std::max(all.size(), number + 1));
  all[number] = {getStart(Space::Shared, number, variable.alignment),
                 variable.size};
  globals[variable.name] = {Zero, all[number].first};
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

void Parser::parseOperands(Instruction &inst) {
  while (!consume(";")) {
    if (consume("{")) {
      if (inst.op == Op::Mov)
        inst.op = inst.operands.empty() ? Op::Unpack : Op::Pack;
    } else if (consume("|")) {
      if (inst.op != Op::Shuffle)
        reject("second result");
      inst.secondResult = parseOperand().reg;
    } else if (peek(1) == ";" &&
               (inst.op == Op::Branch || inst.op == Op::BranchIndexed)) {
      branches.emplace_back(function->code.size(), take());
    } else if (!consume(",") && !consume("}") && !consume("(") &&
               !consume(")")) {
      inst.operands.push_back(parseOperand());
    }
  }
}

void Parser::parseInstruction() {
  Instruction inst;
  inst.line = tokens[position].line;
  if (consume("@")) {
    inst.guardValue = !consume("!");
    inst.guard = parseOperand().reg;
  }
  if (!decodeOpcode(take(), inst))
    reject("instruction");
  bool hasResult = peek() == "(";
  parseOperands(inst);
  std::vector<Operand> &operands = inst.operands;
  // The callee comes first, and then all that it gets the address of.
  if (inst.op == Op::Call && hasResult)
    std::swap(operands[0], operands[1]);
  if (inst.op == Op::Barrier &&
      (operands.size() != 1 || operands[0].reg || operands[0].constant))
    reject("kind of barrier");
  // `compute` always takes four arguments. With a zero, `mad` covers `mul`.
  if (inst.op < Op::AddCarry)
    operands.resize(5);
  function->code.push_back(std::move(inst));
}

void Parser::parseRegisters() {
  take();
  do {
    std::string name(take());
    if (!consume("<")) {
      addRegister(name);
      continue;
    }
    for (uint64_t i = 0, count = parseNumber(); i < count; ++i)
      addRegister(name + std::to_string(i));
    expect(">");
  } while (consume(","));
  expect(";");
}

void Parser::parseStatement() {
  if (consume(".reg")) {
    parseRegisters();
  } else if (consume(".shared")) {
    parseSharedVariable();
  } else if (consume(".local") || consume(".param")) {
    Variable variable = parseVariable();
    function->localBytes += variable.size;
    Instruction &inst = function->code.emplace_back();
    inst.op = Op::Declare;
    inst.operands = {addRegister(variable.name),
                     {Zero, variable.size},
                     {Zero, variable.alignment}};
    expect(";");
  } else if (consume(".pragma")) {
    skipStatement();
  } else if (peek(1) == ":") {
    std::string_view label = take();
    expect(":");
    labels[label] = function->code.size();
    if (consume(".branchtargets"))
      do
        tables[label].push_back(take());
      while (take() == ",");
  } else {
    parseInstruction();
  }
}

void Parser::parseParameters(std::vector<Variable> &parameters) {
  if (!consume("("))
    return;
  while (!consume(")")) {
    expect(".param");
    parameters.push_back(parseVariable());
    consume(",");
  }
}

void Parser::parseFunction() {
  std::vector<Variable> parameters;
  parseParameters(parameters);
  std::string name(take());
  parseParameters(parameters);
  Function &parsed = module.functions[name];
  parsed.name = name;
  parsed.module = &module;
  globals[name] = {Zero, reinterpret_cast<uint64_t>(&parsed)};
  while (peek() != "{" && peek() != ";") {
    if (consume(".maxntid")) {
      parsed.maxThreads = parseNumber();
      while (consume(","))
        parsed.maxThreads *= parseNumber();
    } else if (consume(".minnctapersm") || consume(".maxnreg")) {
      parseNumber();
    } else {
      expect(".noreturn");
    }
  }
  if (take() == ";")
    return;

  function = &parsed;
  for (const Variable &parameter : parameters) {
    addRegister(parameter.name);
    parsed.parameterSizes.push_back(parameter.size);
  }
  // LLVM uses no name outside its scope, so a new one just replaces the old.
  for (int depth = 1; depth > 0;) {
    if (consume("{"))
      ++depth;
    else if (consume("}"))
      --depth;
    else
      parseStatement();
  }
  parsed.code.emplace_back().op = Op::Return;

  for (auto [place, label] : branches) {
    for (std::string_view target :
         tables.try_emplace(label, 1, label).first->second) {
      if (!labels.count(target))
        reject("label before the brace");
      parsed.code[place].operands.push_back({Zero, labels[target]});
    }
  }
  function = nullptr;
  locals.clear();
  labels.clear();
  tables.clear();
  branches.clear();
}

void Parser::parseModule() {
  tokenize();
  module.sharedVariables = {{getStart(Space::Shared, 0, 16), 0}};
  globals = {{"_", {Discarded}}, {"%laneid", {LaneId}}};
  uint32_t reg = ThreadId;
  for (std::string name : {"%tid.", "%ntid.", "%ctaid.", "%nctaid."})
    for (char axis : {'x', 'y', 'z'})
      globals[name + axis] = {reg++};

  while (!peek().empty()) {
    std::string_view word = take();
    if (word == ".version" || word == ".target")
      take();
    else if (word == ".address_size")
      expect("64");
    else if (word == ".entry" || word == ".func")
      parseFunction();
    else if (word == ".global" || word == ".const")
      parseStaticVariable(word == ".const" ? Space::Const : Space::Global);
    else if (word == ".shared")
      parseSharedVariable();
    else if (word != ".visible" && word != ".extern" && word != ".weak")
      reject("directive");
  }
}

std::unique_ptr<Module> emulator::parse(const char *ptx) {
  auto module = std::make_unique<Module>();
  std::istringstream text(ptx);
  for (std::string line; std::getline(text, line);)
    module->lines.push_back(line);
  Parser(*module).parseModule();
  return module;
}
