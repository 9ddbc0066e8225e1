# The terms of the libraries inside the static program, as Debian states them.

function(forsyde_install_license file name)
  # Debian shares these files among packages through links.
  file(REAL_PATH ${file} file)
  if(EXISTS ${file})
    install(FILES ${file} DESTINATION share/forsyde/licenses RENAME ${name}
      COMPONENT Licenses EXCLUDE_FROM_ALL)
  else()
    install(CODE "message(WARNING [[The licences lack ${file}]])"
      COMPONENT Licenses EXCLUDE_FROM_ALL)
  endif()
endfunction()

# Debian's file for LLVM names the BSD licence, but does not say where it is.
set(common /usr/share/common-licenses/BSD)
foreach(package libclang-22-dev libexpat1-dev libgcc-s1 libjpeg62-turbo-dev
    libmlir-22-dev libpng-dev libstdc++6 libzstd-dev llvm-22-dev zlib1g-dev)
  set(terms /usr/share/doc/${package}/copyright)
  forsyde_install_license(${terms} ${package})
  if(EXISTS ${terms})
    file(READ ${terms} text)
    string(REGEX MATCHALL "/usr/share/common-licenses/[-.A-Za-z0-9]*[A-Za-z0-9]"
      mentioned "${text}")
    list(APPEND common ${mentioned})
  endif()
endforeach()

# Those files only point to the text of a well-known licence.
list(REMOVE_DUPLICATES common)
foreach(file ${common})
  cmake_path(GET file FILENAME name)
  forsyde_install_license(${file} common-licenses-${name})
endforeach()

# These parts of LLVM have terms of their own, which only their headers state.
list(GET LLVM_INCLUDE_DIRS 0 llvm_headers)
foreach(header ConvertUTF.h xxhash.h)
  forsyde_install_license(${llvm_headers}/llvm/Support/${header} llvm-${header})
endforeach()
