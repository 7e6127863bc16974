# backstep_library(NAME FOLDER [PUBLIC targets...] [PRIVATE targets...])
# Makes backstep_NAME from every source under FOLDER.
function(backstep_library name folder)
    cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
    add_library(backstep_${name} STATIC ${sources})
    set_target_properties(backstep_${name} PROPERTIES LINKER_LANGUAGE CXX)
    target_include_directories(backstep_${name} PUBLIC ${PROJECT_SOURCE_DIR})
    target_link_libraries(backstep_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# moc does not notice a source that a glob has added, so it is made to look again after each configuration.
file(GLOB_RECURSE moc_stamps ${PROJECT_BINARY_DIR}/timestamp)
if(moc_stamps)
    file(REMOVE ${moc_stamps})
endif()
