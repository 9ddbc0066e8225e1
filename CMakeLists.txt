cmake_minimum_required(VERSION 3.25)
project(forsyde VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Archives where there are any, so that the package needs no such library.
find_library(EXPAT_LIBRARY NAMES libexpat.a expat)
set(ZLIB_USE_STATIC_LIBS ON)

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "forsyde needs LLVM 22, but found ${LLVM_VERSION}")
endif()
find_package(Clang REQUIRED CONFIG
  HINTS ${LLVM_LIBRARY_DIR}/cmake/clang NO_DEFAULT_PATH)

list(APPEND CMAKE_MODULE_PATH
  ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR} ${PROJECT_SOURCE_DIR}/cmake)
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include(AddForSyDe)
include(Resources)

include_directories(include)
include_directories(SYSTEM
  ${PROJECT_BINARY_DIR}/include ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
add_compile_options(-Wall -Wextra -Wno-unused-parameter
  -ffunction-sections -fdata-sections)

option(FORSYDE_SANITIZE "Use ASan and UBSan, and build the fuzzers" OFF)
if(FORSYDE_SANITIZE)
  include(Sanitize)
endif()

add_subdirectory(include/forsyde)
add_subdirectory(lib)
add_subdirectory(tools)
add_subdirectory(test)
add_subdirectory(utils)
if(FORSYDE_SANITIZE)
  add_subdirectory(test/Fuzz)
endif()
include(Install)
include(Package)
