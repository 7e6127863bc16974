find_package(nlohmann_json REQUIRED)
# libzip's own CMake package fails unless its command-line tools are installed too.
find_library(ZIP_LIBRARY zip REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)

backstep_library(arrays ${CMAKE_CURRENT_SOURCE_DIR}
                 PUBLIC backstep_ir PRIVATE nlohmann_json::nlohmann_json ${ZIP_LIBRARY} ${CSV_LIBRARY})
