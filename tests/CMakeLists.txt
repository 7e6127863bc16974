find_package(Qt6 REQUIRED COMPONENTS Test)
find_package(rapidcheck REQUIRED)

# backstep_suite(FOLDER LIBRARIES...)
# Makes test_FOLDER from every source in FOLDER. Each SomethingTest.cpp holds the class SomethingTest,
# which CTest runs on its own.
function(backstep_suite folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
    add_executable(test_${folder} ${sources})
    set_target_properties(test_${folder} PROPERTIES AUTOMOC ON)
    target_link_libraries(test_${folder} PRIVATE test_support ${ARGN})
    if(NOT CMAKE_UNITY_BUILD)
        target_precompile_headers(test_${folder} PRIVATE <QTest> <filesystem> <functional> <map> <random>)
    endif()
    list(FILTER sources INCLUDE REGEX "Test\\.cpp$")
    foreach(source IN LISTS sources)
        get_filename_component(class ${source} NAME_WE)
        add_test(NAME ${folder}.${class} COMMAND test_${folder} ${class})
        set_tests_properties(${folder}.${class} PROPERTIES ENVIRONMENT BACKSTEP_TEST_RADV=navi21)
    endforeach()
endfunction()

# Tests spend their time in the product, so compiling them quickly matters more.
add_compile_options(-O0)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp support/*.h)
add_library(test_support OBJECT ${support})
target_link_libraries(test_support PUBLIC Qt6::Test rapidcheck backstep_cpu backstep_jit)
target_compile_definitions(test_support PUBLIC BACKSTEP_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
    get_filename_component(folder ${suite} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
