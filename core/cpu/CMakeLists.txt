find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(Fftw REQUIRED IMPORTED_TARGET fftw3 fftw3f)
find_package(Threads REQUIRED)

backstep_library(cpu . HEAT HOT
    PUBLIC backstep_primitives
    PRIVATE Eigen3::Eigen PkgConfig::Fftw PkgConfig::Highway Threads::Threads)
# These let the compiler vectorise the plain loops. None of them changes a result.
target_compile_options(backstep_cpu PRIVATE -ftree-vectorize -funswitch-loops -fno-trapping-math -fno-math-errno)
# Highway compiles a file once per instruction set, by having it include itself.
set_source_files_properties(VectorLoops.cpp VectorMatMul.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Eigen takes long to compile, so a change elsewhere should not repeat that.
set_source_files_properties(routines/Decompositions.cpp routines/Elimination.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
