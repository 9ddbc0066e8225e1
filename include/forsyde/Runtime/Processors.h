/*===- Processors.h - How many processors a process may use -------*- C -*-===*/

#ifndef FORSYDE_RUNTIME_PROCESSORS_H
#define FORSYDE_RUNTIME_PROCESSORS_H

#ifdef __cplusplus
extern "C" {
#endif

/* The processors on which the calling thread may run. */
int forsydeCountProcessors(void);

/* The processors' worth of time that the process's control groups allow it,
   rounded up, or INT_MAX without a limit. `root` is put before every path. */
int forsydeReadCpuQuota(const char *root);

#ifdef __cplusplus
}
#endif

#endif /* FORSYDE_RUNTIME_PROCESSORS_H */
