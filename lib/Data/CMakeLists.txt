# The archives, so that the package needs none of these libraries.
find_package(ZLIB REQUIRED)
find_library(FORSYDE_LIB_png NAMES libpng.a png REQUIRED)

forsyde_add_library(ForSyDeData
  Csv.cpp
  CsvHeader.cpp
  CsvRows.cpp
  DataFile.cpp
  Image.cpp
  Npy.cpp
  NpyHeader.cpp
  Png.cpp
  Pnm.cpp
  Port.cpp
  StagedFiles.cpp
  LINK
  ${FORSYDE_LIB_png}
  ZLIB::ZLIB)
