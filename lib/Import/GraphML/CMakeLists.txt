# The archive, so that the package needs no expat.
find_library(EXPAT_LIBRARY NAMES libexpat.a expat)
find_package(EXPAT REQUIRED)

forsyde_add_library(ForSyDeImportGraphML
  Blocks.cpp
  Builder.cpp
  Elaborate.cpp
  ImportGraphML.cpp
  InferSizes.cpp
  InferTypes.cpp
  ListParser.cpp
  Model.cpp
  Reader.cpp
  Shapes.cpp
  Sizes.cpp
  Tokens.cpp
  Views.cpp
  Vocabulary.cpp
  Xml.cpp
  LINK
  ForSyDeData
  ForSyDeImportC
  EXPAT::EXPAT)
