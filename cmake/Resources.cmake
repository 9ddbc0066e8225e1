# Lays out lib/forsyde in the build tree as Support/Installation.h describes.
set(FORSYDE_RESOURCE_DIR ${PROJECT_BINARY_DIR}/lib/forsyde)

set(FORSYDE_CLANG_HEADERS
  ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include)
file(MAKE_DIRECTORY ${FORSYDE_RESOURCE_DIR}/clang)
file(CREATE_LINK ${FORSYDE_CLANG_HEADERS}
  ${FORSYDE_RESOURCE_DIR}/clang/include SYMBOLIC)

# The build itself needs no toolkit. The tests use its ptxas and libdevice.
find_program(FORSYDE_NVCC nvcc)
if(FORSYDE_NVCC)
  file(REAL_PATH ${FORSYDE_NVCC} nvcc)
  get_filename_component(nvcc_toolkit ${nvcc}/../.. ABSOLUTE)
endif()
find_path(FORSYDE_CUDA_TOOLKIT nvvm/libdevice/libdevice.10.bc
  HINTS ENV CUDA_HOME ${FORSYDE_RESOURCE_DIR}/cuda ${nvcc_toolkit}
  PATHS /usr/local/cuda /opt/cuda /usr/lib/cuda
  NO_DEFAULT_PATH
  DOC "A CUDA toolkit, or any folder with its bin/ptxas and nvvm/libdevice")
