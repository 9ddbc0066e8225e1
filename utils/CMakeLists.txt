# clang-tidy, which loads it, provides Clang's symbols.
add_library(forsyde-tidy-scope MODULE EXCLUDE_FROM_ALL TidyScope.cpp)
