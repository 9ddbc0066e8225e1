# The archives, so that the package needs none of these libraries.
find_package(ZLIB REQUIRED)
find_library(FORSYDE_LIB_jpeg NAMES libjpeg.a jpeg REQUIRED)
find_library(FORSYDE_LIB_png NAMES libpng.a png REQUIRED)

forsyde_add_library(ForSyDeData
  ByteStream.cpp
  Csv.cpp
  CsvHeader.cpp
  CsvRows.cpp
  DataFile.cpp
  Image.cpp
  Jpeg.cpp
  Npy.cpp
  NpyHeader.cpp
  Png.cpp
  Pnm.cpp
  Port.cpp
  Raw.cpp
  Samples.cpp
  SigMF.cpp
  Sound.cpp
  SoundReader.cpp
  SoundWriter.cpp
  Sources.cpp
  StagedFiles.cpp
  Y4m.cpp
  LINK
  ${CMAKE_DL_LIBS}
  ${FORSYDE_LIB_jpeg}
  ${FORSYDE_LIB_png}
  ZLIB::ZLIB)

# Every sample of a stream passes through its loops, which -O1 does not vectorise.
set_source_files_properties(Samples.cpp PROPERTIES
  COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
