# clshim, as the package @PACKAGE@. The targets and variables are named as in CMake's FindOpenCL and Khronos's SDK.
get_filename_component(_clshim_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)

if(NOT TARGET @PACKAGE@::Headers)
  add_library(@PACKAGE@::Headers INTERFACE IMPORTED)
  set_target_properties(@PACKAGE@::Headers PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_clshim_prefix}/include")
endif()

if(NOT TARGET @PACKAGE@::@PACKAGE@)
  add_library(@PACKAGE@::@PACKAGE@ SHARED IMPORTED)
  set_target_properties(@PACKAGE@::@PACKAGE@ PROPERTIES
    IMPORTED_LOCATION "${_clshim_prefix}/@LIBRARY@"
    INTERFACE_INCLUDE_DIRECTORIES "${_clshim_prefix}/include")
  if(WIN32)
    set_target_properties(@PACKAGE@::@PACKAGE@ PROPERTIES IMPORTED_IMPLIB "${_clshim_prefix}/@IMPORT_LIBRARY@")
  endif()
endif()

set(@PACKAGE@_INCLUDE_DIRS "${_clshim_prefix}/include")
set(@PACKAGE@_LIBRARIES @PACKAGE@::@PACKAGE@)
unset(_clshim_prefix)
