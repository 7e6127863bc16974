# Optimising is most of a build's time, so only what runs on every trip gets -O2 (HOT). Code that waits for
# the user or reads a file once (COLD) is not optimised at all while it is being worked on.
function(backstep_optimise target heat)
    if(heat STREQUAL "HOT")
        set(level -O2)
    elseif(heat STREQUAL "COLD" AND NOT CMAKE_UNITY_BUILD)
        set(level -O0)
    else()
        set(level -O1)
    endif()
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
endfunction()

# backstep_library(NAME FOLDER [HEAT HOT|COLD] [PUBLIC targets...] [PRIVATE targets...])
# Makes backstep_NAME from every source under FOLDER.
function(backstep_library name folder)
    cmake_parse_arguments(ARG "" "HEAT" "PUBLIC;PRIVATE" ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
    add_library(backstep_${name} STATIC ${sources})
    set_target_properties(backstep_${name} PROPERTIES LINKER_LANGUAGE CXX)
    backstep_optimise(backstep_${name} "${ARG_HEAT}")
    target_include_directories(backstep_${name} PUBLIC ${PROJECT_SOURCE_DIR})
    target_link_libraries(backstep_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# moc does not notice a source that a glob has added, so it is made to look again after each configuration.
file(GLOB_RECURSE moc_stamps ${PROJECT_BINARY_DIR}/timestamp)
if(moc_stamps)
    file(REMOVE ${moc_stamps})
endif()
