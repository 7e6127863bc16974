add_subdirectory(theme)
add_subdirectory(canvas)

find_package(Qt6 REQUIRED COMPONENTS Widgets Svg PrintSupport)
find_package(QCustomPlotQt6 REQUIRED)

set(folders editing engine files inspector panels plots source timeline training widgets window)
list(TRANSFORM folders APPEND /* OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
add_library(backstep_ui STATIC ${sources})
set_target_properties(backstep_ui PROPERTIES AUTOMOC ON)
target_link_libraries(backstep_ui PUBLIC backstep_canvas backstep_prompt backstep_arrays backstep_train
                      PRIVATE backstep_formats Qt6::Svg QCustomPlotQt6::QCustomPlotQt6)
backstep_optimise(backstep_ui COLD)
if(NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(backstep_ui PRIVATE <QBoxLayout> <QLabel> <QLineEdit> <QMainWindow> <QMenu> <QMouseEvent>
                              <QPainter> <QTimer> <QToolButton> <QTreeWidget> <condition_variable> <deque>
                              <filesystem> <fmt/core.h> <set> <span> <thread>)
endif()

set(resources ${PROJECT_SOURCE_DIR}/resources)
file(GLOB icons CONFIGURE_DEPENDS ${resources}/icons/*.svg)
qt_add_resources(backstep_ui window PREFIX / BASE ${resources} FILES ${icons} ${resources}/window.qss)
