# find_package(snowflake) gives snowflake::snowflake for C++ and snowflake::c for C. Each registry
# that was installed adds a target for C++, such as snowflake::etcd.
#
# The flags come from the pkg-config files that were installed beside this one.

include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)

function(_snowflake_add_targets pkgconfig_folder)
    set(ENV{PKG_CONFIG_PATH} "${pkgconfig_folder}:$ENV{PKG_CONFIG_PATH}")
    file(GLOB files RELATIVE "${pkgconfig_folder}" "${pkgconfig_folder}/snowflake*.pc")
    foreach(file IN LISTS files)
        string(REGEX REPLACE "\\.pc$" "" package "${file}")
        string(REGEX REPLACE "^snowflake-" "" name "${package}")
        pkg_check_modules(_snowflake_${name} QUIET IMPORTED_TARGET ${package})
        if(_snowflake_${name}_FOUND AND NOT TARGET snowflake::${name})
            add_library(snowflake::${name} INTERFACE IMPORTED)
            target_link_libraries(snowflake::${name} INTERFACE PkgConfig::_snowflake_${name})
            if(NOT name STREQUAL "c")
                target_compile_features(snowflake::${name} INTERFACE cxx_std_17)
            endif()
        endif()
    endforeach()
endfunction()

set(_snowflake_saved_path "$ENV{PKG_CONFIG_PATH}")
get_filename_component(_snowflake_pkgconfig "${CMAKE_CURRENT_LIST_DIR}/../../pkgconfig" ABSOLUTE)
_snowflake_add_targets("${_snowflake_pkgconfig}")
set(ENV{PKG_CONFIG_PATH} "${_snowflake_saved_path}")
