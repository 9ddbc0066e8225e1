# Linked into every model's library by the system's cc, not into the compiler.
add_library(ForSyDeRuntime STATIC
  Bands.c
  Buffers.c
  Choice.c
  CostModel.c
  Cuda.c
  Device.c
  DeviceLaunch.c
  Error.c
  Group.c
  HostLaunch.c
  Instance.c
  Part.c
  Pieces.c
  Pointers.c
  Process.c
  Processors.c
  Profile.c
  Run.c
  Staging.c
  Statics.c
  Steps.c
  Target.c
  Team.c
  Watch.c)
target_compile_definitions(ForSyDeRuntime PRIVATE _GNU_SOURCE)
set_target_properties(ForSyDeRuntime PROPERTIES
  OUTPUT_NAME forsyde_runtime
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/forsyde
  C_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON)

# The parts that the compiler shares: to explain the runtime's choice, and to
# divide a machine among MPI ranks.
add_library(ForSyDeCostModel STATIC CostModel.c)
add_library(ForSyDeProcessors STATIC Processors.c)
target_compile_definitions(ForSyDeProcessors PRIVATE _GNU_SOURCE)
set_property(TARGET ForSyDeCostModel ForSyDeProcessors
  PROPERTY POSITION_INDEPENDENT_CODE ON)
