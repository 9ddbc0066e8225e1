# The archives, so that the package needs none of these libraries.
find_package(ZLIB REQUIRED)
foreach(name png netpbm)
  find_library(FORSYDE_LIB_${name} NAMES lib${name}.a ${name} REQUIRED)
  list(APPEND formats ${FORSYDE_LIB_${name}})
endforeach()

forsyde_add_library(ForSyDeData
  Csv.cpp
  CsvRows.cpp
  DataFile.cpp
  Image.cpp
  ImageCodecs.cpp
  Npy.cpp
  Port.cpp
  StagedFiles.cpp
  LINK
  ${formats}
  ZLIB::ZLIB)
