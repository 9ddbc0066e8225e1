# Lays out lib/forsyde in the build tree as Support/Installation.h describes.
set(FORSYDE_RESOURCE_DIR ${PROJECT_BINARY_DIR}/lib/forsyde)

set(FORSYDE_CLANG_HEADERS
  ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include)
file(MAKE_DIRECTORY ${FORSYDE_RESOURCE_DIR}/clang)
file(CREATE_LINK ${FORSYDE_CLANG_HEADERS}
  ${FORSYDE_RESOURCE_DIR}/clang/include SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/blocks ${FORSYDE_RESOURCE_DIR}/blocks
  SYMBOLIC)

# The build itself needs no toolkit. The tests use its ptxas and cuda.h.
find_program(FORSYDE_NVCC nvcc)
if(FORSYDE_NVCC)
  file(REAL_PATH ${FORSYDE_NVCC} nvcc)
  get_filename_component(nvcc_toolkit ${nvcc}/../.. ABSOLUTE)
endif()
find_path(FORSYDE_CUDA_TOOLKIT bin/ptxas
  HINTS ENV CUDA_HOME ${PROJECT_BINARY_DIR}/cuda/nvidia/cu13 ${nvcc_toolkit}
  PATHS /usr/local/cuda /opt/cuda /usr/lib/cuda
  NO_DEFAULT_PATH
  DOC "A CUDA toolkit, or any folder with its bin/ptxas and include/cuda.h")
