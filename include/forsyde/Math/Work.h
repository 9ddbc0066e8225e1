//===- Work.h - What the math library's functions cost ----------*- C++ -*-===//

#ifndef FORSYDE_MATH_WORK_H
#define FORSYDE_MATH_WORK_H

namespace forsyde {

struct MathFunction;

/// Roughly the operations that a call of `function` executes for an ordinary
/// argument. Its `float` and `double` forms differ little.
unsigned getWork(const MathFunction &function);

} // namespace forsyde

#endif // FORSYDE_MATH_WORK_H
