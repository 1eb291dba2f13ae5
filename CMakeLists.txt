# For a project that takes creel in with FetchContent or add_subdirectory, and links creel::creel.
# To install creel, test it or build libcreel-amqp, use configure instead.
cmake_minimum_required(VERSION 3.14)

file(STRINGS include/creel/common.h creel_version REGEX "^#define CREEL_VERSION ")
string(REGEX MATCH "[0-9.]+" creel_version "${creel_version}")
project(creel VERSION ${creel_version} LANGUAGES C)

# libcreel is every source under lib/, but for those of libcreel-amqp.
file(GLOB_RECURSE creel_sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" lib/*.c)
list(FILTER creel_sources EXCLUDE REGEX "^lib/amqp/")

# It is static unless the project sets BUILD_SHARED_LIBS.
add_library(creel ${creel_sources})
add_library(creel::creel ALIAS creel)

set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
target_link_libraries(creel PUBLIC Threads::Threads)
target_include_directories(creel PUBLIC include PRIVATE lib)
target_compile_definitions(creel PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64)
set_target_properties(creel PROPERTIES
  C_STANDARD 11
  C_VISIBILITY_PRESET hidden
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR})

include(CheckIncludeFile)
check_include_file(valgrind/helgrind.h CREEL_FOUND_VALGRIND)
if(NOT CREEL_FOUND_VALGRIND)
  message(STATUS "creel: without Valgrind's headers, Helgrind and DRD will report false races in this build")
endif()
