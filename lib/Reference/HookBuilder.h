//===- HookBuilder.h - Builds calls of the monitor's hooks ------*- C++ -*-===//

#ifndef FORSYDE_LIB_REFERENCE_HOOKBUILDER_H
#define FORSYDE_LIB_REFERENCE_HOOKBUILDER_H

#include "Monitor.h"
#include "llvm/IR/IRBuilder.h"

namespace forsyde::reference {

/// A method of Monitor as a function that compiled code can call.
template <auto Method>
struct Hook;
template <typename Result, typename... Arguments,
          Result (Monitor::*Method)(Arguments...)>
struct Hook<Method> {
  static Result call(Monitor *monitor, Arguments... arguments) {
    return (monitor->*Method)(arguments...);
  }
  static llvm::FunctionType *getType(llvm::LLVMContext &context) {
    return llvm::FunctionType::get(
        convert<Result>(context),
        {convert<Monitor *>(context), convert<Arguments>(context)...}, false);
  }

  template <typename T>
  static llvm::Type *convert(llvm::LLVMContext &context) {
    if constexpr (std::is_void_v<T>)
      return llvm::Type::getVoidTy(context);
    else if constexpr (std::is_pointer_v<T>)
      return llvm::PointerType::getUnqual(context);
    else if constexpr (std::is_same_v<T, long double>)
      return llvm::Type::getX86_FP80Ty(context);
    else
      return llvm::Type::getScalarTy<T>(context);
  }
};

class HookBuilder : public llvm::IRBuilder<> {
public:
  HookBuilder(llvm::LLVMContext &context, Monitor &monitor)
      : IRBuilder(context), monitor(monitor) {}

  /// Converts integers to the widths that the hook takes.
  template <auto Method>
  llvm::Value *call(llvm::ArrayRef<llvm::Value *> operands) {
    llvm::FunctionType *type = Hook<Method>::getType(getContext());
    llvm::SmallVector<llvm::Value *> arguments = {getAddress(&monitor)};
    for (auto [value, wanted] :
         llvm::zip(operands, llvm::drop_begin(type->params())))
      arguments.push_back(
          wanted->isIntegerTy() ? CreateZExtOrTrunc(value, wanted) : value);
    return CreateCall(type, getAddress(&Hook<Method>::call), arguments);
  }

private:
  template <typename T>
  llvm::Value *getAddress(T *pointer) {
    return CreateIntToPtr(getInt64(reinterpret_cast<uintptr_t>(pointer)),
                          getPtrTy());
  }

  Monitor &monitor;
};

/// Lets trials move whatever of `op` an implementation may round differently.
/// `isFree` says that this covers plain arithmetic.
void addPerturbations(llvm::Instruction &op, HookBuilder &b, bool isFree,
                      bool fastMath);

} // namespace forsyde::reference

#endif // FORSYDE_LIB_REFERENCE_HOOKBUILDER_H
