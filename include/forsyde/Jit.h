/*===- Jit.h - Compile and specialise models at run time ----------*- C -*-===*/

#ifndef FORSYDE_JIT_H
#define FORSYDE_JIT_H

/* The header of a compiled model has the text of this one. */
#ifndef FORSYDE_RUNTIME_TYPES_H
#include "forsyde/Runtime/Types.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming): named as a model's C API is. */

/* An instance of a model that can be compiled anew while it runs. One thread at
   a time may use it. A call that fails to compile changes nothing. */
typedef struct forsyde_jit forsyde_jit;

/* Compiles the file `model`, which is read only now, and loads it. `flags` are
   options of `forsyde compile` such as "-I" and "--set", up to a null pointer.
   Both `flags` and `options` may be null. */
forsyde_status forsyde_jit_create(forsyde_jit **jit, const char *model,
                                  const char *const *flags,
                                  const forsyde_options *options);

/* Copies a parameter's token of `bytes` bytes from host memory. If that changes
   a specialised parameter, specialises the model again. */
forsyde_status forsyde_jit_set(forsyde_jit *jit, const char *parameter,
                               const void *value, int64_t bytes);

/* Makes constants of just the `parameters`, up to a null pointer, at their
   present values. With none, the model is general again. The state is kept. */
forsyde_status forsyde_jit_specialize(forsyde_jit *jit,
                                      const char *const *parameters);

/* `arguments` has the inputs, then the outputs. `done`, unless null, receives
   the number of ticks that ran. */
forsyde_status forsyde_jit_run(forsyde_jit *jit, int64_t ticks,
                               void *const *arguments, int64_t *done);

forsyde_status forsyde_jit_reset(forsyde_jit *jit);

/* The `ports` of the general model's table. */
const char *forsyde_jit_ports(const forsyde_jit *jit);

/* Why the last call failed. Given null, why this thread's last `create` did. */
const char *forsyde_jit_error(const forsyde_jit *jit);

/* Accepts null. */
void forsyde_jit_destroy(forsyde_jit *jit);

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif /* FORSYDE_JIT_H */
