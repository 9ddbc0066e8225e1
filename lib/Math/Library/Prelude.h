//===- Prelude.h - All that the library takes from C --------------*- C -*-===//
//
// Stands in for the standard headers, which take longer to read than the
// library.
//
//===----------------------------------------------------------------------===//

typedef _Bool bool;
typedef __UINT32_TYPE__ uint32_t;
typedef __INT64_TYPE__ int64_t;
typedef __UINT64_TYPE__ uint64_t;

#define false 0
#define true 1
#define INT32_MAX __INT32_MAX__
#define INT32_MIN (-__INT32_MAX__ - 1)
#define INT64_MIN (-__INT64_MAX__ - 1)
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")

#define memcpy __builtin_memcpy
#define copysign __builtin_copysign
#define copysignf __builtin_copysignf
#define fabs __builtin_fabs
#define fabsf __builtin_fabsf
#define fma __builtin_fma
#define fmaf __builtin_fmaf
#define fmax __builtin_fmax
#define fmaxf __builtin_fmaxf
#define fmin __builtin_fmin
#define fminf __builtin_fminf
#define rint __builtin_rint
#define rintf __builtin_rintf
#define round __builtin_round
#define roundf __builtin_roundf
#define sqrt __builtin_sqrt
#define sqrtf __builtin_sqrtf
#define trunc __builtin_trunc
#define truncf __builtin_truncf
