//===- Pointers.h - Pointers in saved static variables ------------*- C -*-===//
//
// A `static` variable may point at another, at a constant or at a function. In
// another library those lie elsewhere, so the pointer would name the wrong
// object. The variables have no types here: any eight bytes that hold an
// address within this library count as such a pointer.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_POINTERS_H
#define FORSYDE_LIB_RUNTIME_POINTERS_H

#include <stdbool.h>
#include <stdint.h>

/// Tells this library from others, and from itself when it is loaded again.
uint64_t forsydeIdentifyLibrary(void);

/// Marks the pointers that still have their `initial` values, which any library
/// can supply. Returns whether there are no others.
bool forsydeDetachImage(char *image, const char *initial, int64_t bytes);

/// Gives the marked pointers this library's initial values.
void forsydeAttachImage(char *image, const char *initial, int64_t bytes);

#endif // FORSYDE_LIB_RUNTIME_POINTERS_H
