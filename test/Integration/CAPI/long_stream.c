// One call of more than 2^32 ticks on device memory is one block.

#include "step.h"

#include "expect.h"

#include <cuda.h>

int main(void) {
  const int64_t ticks = (INT64_C(1) << 32) + 37;
  const int64_t marks[] = {1, INT32_MAX, INT64_C(1) << 32, ticks - 2};
  forsyde_options options = getOptions();
  step_model *model = NULL;
  EXPECT(step_create(&model, &options) == FORSYDE_OK);
  CUcontext context = NULL;
  CUdeviceptr x = 0;
  CUdeviceptr y = 0;
  EXPECT(!cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
  EXPECT(!cuMemAlloc(&x, ticks) && !cuMemAlloc(&y, ticks));
  EXPECT(!cuMemsetD8(x, 100, ticks) && !cuMemsetD8(y, 0, ticks));
  for (int i = 0; i < 4; ++i)
    EXPECT(!cuMemsetD8(x + marks[i], i, 1));

  EXPECT(step_run(model, ticks, (uint8_t *)x, (uint8_t *)y) == FORSYDE_OK);
  EXPECT(step_table()->launches((forsyde_instance *)model) == 1);
  for (int i = 0; i < 4; ++i) {
    uint8_t around[3];
    EXPECT(!cuMemcpyDtoH(around, y + marks[i] - 1, 3));
    EXPECT(around[0] == 101 && around[1] == i + 1 && around[2] == 101);
  }
  step_destroy(model);
}
