# Only the readers guide the search, and they must be fast.
foreach(library ForSyDeData ForSyDeImportGraphML ForSyDeImportSystemC)
  target_compile_options(${library} PRIVATE -O1 -fsanitize=fuzzer-no-link)
  set_target_properties(${library} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endforeach()

function(forsyde_add_fuzzer name source library)
  add_executable(${name} ${source})
  target_compile_options(${name} PRIVATE -fno-exceptions)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name} PRIVATE ${library} MLIR clang-cpp LLVM)
endfunction()

forsyde_add_fuzzer(forsyde-data-fuzzer DataFuzzer.cpp ForSyDeData)
forsyde_add_fuzzer(forsyde-graphml-fuzzer GraphMLFuzzer.cpp ForSyDeImportGraphML)
forsyde_add_fuzzer(forsyde-systemc-fuzzer SystemCFuzzer.cpp ForSyDeImportSystemC)
