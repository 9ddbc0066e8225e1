// A tick of x is larger than any card, though the model reads just its start.
// From the host it would have to be copied; on the device it is used in place.

#include "vast.h"

#include "expect.h"

#include <cuda.h>

int main(void) {
  forsyde_options options = getOptions();
  vast_model *model = NULL;
  EXPECT(vast_create(&model, &options) == FORSYDE_OK);
  // y comes first, so that it lies outside x.
  static int32_t arrays[2][LANES];
  for (int i = 0; i < LANES; ++i)
    arrays[1][i] = i;
  EXPECT(vast_run(model, 1, arrays[1], arrays[0]) == FORSYDE_OUT_OF_MEMORY);
  EXPECT(strstr(vast_error(model), "out of device memory"));

  CUcontext context = NULL;
  CUdeviceptr memory = 0;
  EXPECT(!cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
  EXPECT(!cuMemAlloc(&memory, sizeof(arrays)));
  EXPECT(!cuMemcpyHtoD(memory, arrays, sizeof(arrays)));
  EXPECT(vast_run(model, 1, (int32_t *)memory + LANES, (int32_t *)memory) ==
         FORSYDE_OK);
  EXPECT(!cuMemcpyDtoH(arrays, memory, sizeof(arrays)));
  for (int i = 0; i < LANES; ++i)
    EXPECT(arrays[0][i] == i + 1);
  vast_destroy(model);
}
