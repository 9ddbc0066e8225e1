# Writes the text of some files of the library as one string literal.
function(forsyde_embed_math output)
  set(text "")
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Library/${file})
    file(READ Library/${file} part)
    string(APPEND text "${part}\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "R\"C(@text@)C\"\n" @ONLY)
endfunction()

forsyde_embed_math(Prelude.inc Prelude.h)
forsyde_embed_math(Float.inc Float.h FloatConstants.inc)
forsyde_embed_math(Double.inc Double.h DoubleConstants.inc)
forsyde_embed_math(Generic.inc Bits.h Pairs.h Exact.h Exponential.h Logarithm.h
  Roots.h Trigonometric.h Special.h Complex.h)

forsyde_add_library(ForSyDeMath
  Functions.cpp
  Link.cpp
  Text.cpp
  LINK
  ForSyDeSupport)
target_include_directories(ForSyDeMath SYSTEM PRIVATE
  ${CMAKE_CURRENT_BINARY_DIR})

add_library(ForSyDeMathLibrary OBJECT Library/Library.c)
target_compile_options(ForSyDeMathLibrary PRIVATE -fno-builtin)
