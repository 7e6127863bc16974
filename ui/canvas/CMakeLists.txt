find_package(Qt6 REQUIRED COMPONENTS Widgets Svg)

backstep_library(canvas . PUBLIC Qt6::Widgets backstep_theme backstep_project PRIVATE Qt6::Svg)
set_target_properties(backstep_canvas PROPERTIES AUTOMOC ON)
if(NOT CMAKE_UNITY_BUILD)
    target_precompile_headers(backstep_canvas PRIVATE <QAbstractScrollArea> <QPainter> <QThreadPool> <algorithm>
                              <filesystem> <functional> <map> <set> <unordered_map> <variant> <fmt/core.h>)
endif()
