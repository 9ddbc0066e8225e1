include_directories(.)

# Linked into every model's library by the system's cc, not into the compiler.
add_library(ForSyDeRuntime STATIC
  Library.c
  Core/Blocks.c
  Core/Buffers.c
  Core/Call.c
  Core/Error.c
  Core/Instance.c
  Core/Process.c
  Core/Rounds.c
  Core/SavedStatics.c
  Core/Sizes.c
  Core/State.c
  Core/Statics.c
  Core/Steps.c
  Cpu/HostLaunch.c
  Cpu/Processors.c
  Cpu/Slices.c
  Cpu/ThreadPool.c
  Cpu/Watch.c
  Cuda/Bands.c
  Cuda/Cuda.c
  Cuda/Device.c
  Cuda/DeviceLaunch.c
  Cuda/Staging.c
  Devices/Group.c
  Devices/Part.c
  Targets/Choice.c
  Targets/CostModel.c
  Targets/Forecast.c
  Targets/Launch.c
  Targets/Profile.c
  Targets/Run.c
  Targets/Segments.c
  Targets/Target.c
  Targets/Transfers.c)
target_compile_definitions(ForSyDeRuntime PRIVATE _GNU_SOURCE)
set_target_properties(ForSyDeRuntime PROPERTIES
  OUTPUT_NAME forsyde_runtime
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/forsyde
  C_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON)

# The parts that the compiler shares: to explain the runtime's choice, and to
# divide a machine among MPI ranks.
add_library(ForSyDeCostModel STATIC Targets/CostModel.c)
add_library(ForSyDeProcessors STATIC Cpu/Processors.c)
target_compile_definitions(ForSyDeProcessors PRIVATE _GNU_SOURCE)
set_property(TARGET ForSyDeCostModel ForSyDeProcessors
  PROPERTY POSITION_INDEPENDENT_CODE ON)

# Generated files hold some of the runtime's files as text, and so need no
# others. This gives a string literal of the files, without their guards and
# their includes of each other.
function(forsyde_quote_runtime result)
  set(text "")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} part)
    string(APPEND text "${part}\n")
  endforeach()
  string(REGEX REPLACE "#[^\n]*(RUNTIME_[A-Z_]*_H|\\.h\")[^\n]*\n" "" text "${text}")
  string(REGEX REPLACE "\n\n+" "\n\n" text "${text}")
  set(${result} "R\"C(${text})C\"" PARENT_SCOPE)
endfunction()
