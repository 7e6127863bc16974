#include "ui/training/TrainingPlot.h"

#include "ui/plots/PlotStyle.h"
#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"
#include "ui/widgets/Widgets.h"

#include <cmath>

namespace backstep::ui {
namespace {

/// The positions of the parameters under each key path, cut to the most parts that leave few lines.
std::map<QString, std::vector<int>> groupedKeyPaths(const std::vector<std::string>& keyPaths)
{
    constexpr std::size_t mostLines = 8;
    constexpr int deepest = 8;
    std::map<QString, std::vector<int>> groups;
    for (int depth = deepest; depth > 0 && (groups.empty() || groups.size() > mostLines); --depth) {
        groups.clear();
        for (int index = 0; index < countOf(keyPaths); ++index)
            groups[QString::fromStdString(keyPaths[index]).section('.', 0, depth - 1)].push_back(index);
    }
    if (groups.size() <= mostLines)
        return groups;
    std::vector<int> others;
    for (; groups.size() >= mostLines; groups.erase(std::prev(groups.end())))
        std::ranges::copy(groups.rbegin()->second, std::back_inserter(others));
    groups[TrainingPlot::tr("the others")] = others;
    return groups;
}

} // namespace

TrainingPlot::TrainingPlot(QWidget* parent) : QWidget(parent), m_plot(new QCustomPlot)
{
    makeColumn(this)->addWidget(m_plot);
    m_plot->axisRect()->setMinimumMargins({44, 20, 14, 22});
    m_plot->axisRect()->setMinimumSize(40, 20);
    m_plot->xAxis->setTicker(QSharedPointer<TripTicker>::create());
    placeLegendBeside(*m_plot);
    m_plot->legend->setRowSpacing(0);
}

void TrainingPlot::plot(Subject subject, const TrainingCurves& curves, const std::vector<std::string>& keyPaths)
{
    m_plot->clearPlottables();
    m_plot->clearItems();
    m_labels.clear();
    applyPlotTheme(*m_plot);
    m_plot->yAxis->setTicker(QSharedPointer<QCPAxisTickerText>::create());
    const bool hasLegend = subject == Subject::Gradients || subject == Subject::Updates;
    m_plot->setAutoAddPlottableToLegend(hasLegend);
    m_plot->legend->setTextColor(Theme::colors().text);
    m_plot->legend->setFillOrder(QCPLayoutGrid::foRowsFirst, false);
    m_plot->legend->setWrap(std::max(4, height() / 17));
    m_plot->xAxis->ticker()->setTickCount(std::max(1, (width() - (hasLegend ? 170 : 60)) / 90));
    if (subject == Subject::Loss)
        plotLoss(curves);
    else if (subject == Subject::Trips)
        plotTrips(curves);
    else
        plotByKeyPath(curves, keyPaths, subject == Subject::Updates);

    const std::vector<TrainingCurves::Point>& points = curves.points();
    m_plot->xAxis->setTickLabels(!points.empty());
    if (!points.empty())
        m_plot->xAxis->setRange(static_cast<double>(points.front().firstStep),
                                static_cast<double>(points.back().lastStep + 1));
    m_plot->replot(QCustomPlot::rpQueuedReplot);
}

void TrainingPlot::setCaption(const QString& text)
{
    QCPItemText* caption = addCaption(m_plot, text, Theme::colors().mutedText);
    caption->setClipToAxisRect(false);
    caption->setPositionAlignment(Qt::AlignLeft | Qt::AlignBottom);
    caption->position->setCoords(0, 0);
    caption->setPadding({0, 0, 0, 3});
}

void TrainingPlot::addLine(const QString& label, const TrainingCurves& curves, const QList<double>& heights)
{
    QList<double> steps;
    for (const TrainingCurves::Point& point : curves.points())
        steps.append(static_cast<double>(point.firstStep + point.lastStep) / 2);
    QCPGraph* graph = m_plot->addGraph();
    constexpr int longestLabel = 130;
    graph->setName(QFontMetrics(Theme::font(12)).elidedText(label, Qt::ElideMiddle, longestLabel));
    graph->setPen(QPen(Theme::colors().series(static_cast<int>(m_labels.size())), 0));
    graph->setData(steps, heights, true);
    if (steps.size() == 1)
        graph->setScatterStyle({QCPScatterStyle::ssDisc, 4});
    m_labels.append(label);
}

void TrainingPlot::plotLoss(const TrainingCurves& curves)
{
    setCaption(tr("Loss, by step"));
    if (curves.points().empty())
        return;
    const bool isPositive = std::ranges::all_of(curves.points(), fitsLogAxis, &TrainingCurves::Point::loss);
    PositiveRange range;
    QList<double> heights;
    for (const TrainingCurves::Point& point : curves.points()) {
        range.include(point.loss);
        heights.append(isPositive ? heightOf(point.loss) : point.loss);
    }
    addLine(tr("loss"), curves, heights);
    if (isPositive) {
        fitLogAxis(*m_plot->yAxis, range, std::max(2, height() / 36));
        return;
    }
    m_plot->yAxis->setTicker(QSharedPointer<QCPAxisTicker>::create());
    m_plot->yAxis->ticker()->setTickCount(3);
    m_plot->yAxis->rescale();
    m_plot->yAxis->scaleRange(1.1);
}

void TrainingPlot::plotByKeyPath(const TrainingCurves& curves, const std::vector<std::string>& keyPaths, bool ofUpdates)
{
    setCaption(ofUpdates ? tr("Update over weight") : tr("Gradient norm"));
    PositiveRange range;
    for (const auto& [label, members] : groupedKeyPaths(keyPaths)) {
        QList<double> heights;
        for (const TrainingCurves::Point& point : curves.points()) {
            double number = 0;
            for (const int member : members)
                number = ofUpdates ? std::fmax(number, point.updateRatios[member])
                                   : std::hypot(number, std::fmax(0, point.gradientNorms[member]));
            range.include(number);
            heights.append(heightOf(number));
        }
        addLine(label, curves, heights);
    }
    if (range.highest > 0)
        fitLogAxis(*m_plot->yAxis, range, std::max(2, height() / 36));
}

void TrainingPlot::plotTrips(const TrainingCurves& curves)
{
    const std::vector<TrainingCurves::Column>& columns = curves.columns();
    PositiveRange range;
    std::int64_t trips = 0;
    bool hasNonFinite = false;
    for (const TrainingCurves::Column& column : columns) {
        trips = std::max(trips, column.trips);
        for (const double norm : column.norms) {
            range.include(norm);
            hasNonFinite = hasNonFinite || !std::isfinite(norm);
        }
    }
    if (trips == 0 || curves.points().empty()) {
        setCaption(curves.points().empty() ? tr("Gradient norm, by trip") : tr("No gradient passes through a loop"));
        return;
    }
    // The colours span at least a decade, or rounding errors would look like a pattern.
    const double strongest = range.highest > 0 ? range.highest : 1;
    const double faintest = std::min(range.lowest, strongest / 10);
    m_labels.append(QString::fromStdString(curves.loopName()));
    setCaption(tr("∇ by trip of %1: %2 (faint) to %3%4")
                   .arg(m_labels.front(), formatNumber(faintest, 2), formatNumber(strongest, 2),
                        hasNonFinite ? tr("; red is NaN or Inf") : QString()));

    // Columns come at uneven steps, and each stands until the next.
    const auto first = static_cast<double>(curves.points().front().firstStep);
    const auto end = static_cast<double>(curves.points().back().lastStep + 1);
    const int across = static_cast<int>(TrainingCurves::mostColumns);
    const int rows = static_cast<int>(std::clamp<std::int64_t>(trips, 2, TrainingCurves::mostRows));
    const double rowHeight = static_cast<double>(trips) / rows;
    auto* map = new QCPColorMap(m_plot->xAxis, m_plot->yAxis);
    map->data()->setSize(across, rows);
    map->data()->setRange({first, end}, {rowHeight / 2 - 0.5, static_cast<double>(trips) - rowHeight / 2 - 0.5});
    for (int x = 0; x < across; ++x) {
        const double step = first + (end - first) * x / (across - 1);
        const auto later = std::ranges::upper_bound(
            columns, step, {}, [](const auto& column) { return static_cast<double>(column.step); });
        const TrainingCurves::Column& column = later == columns.begin() ? *later : *std::prev(later);
        for (int y = 0; y < rows; ++y) {
            const std::int64_t trip = y * trips / rows;
            const double norm = trip < column.trips ? column.norms[trip * std::ssize(column.norms) / column.trips] : 0;
            map->data()->setCell(x, y, std::isfinite(norm) ? std::log10(std::max(norm, faintest)) : qQNaN());
            map->data()->setAlpha(x, y, trip < column.trips ? 255 : 0);
        }
    }
    const Colors& colors = Theme::colors();
    QCPColorGradient gradient;
    gradient.setColorStops(
        {{0, mixColors(colors.panel, colors.forward, 0.12)}, {0.55, colors.forward}, {1, colors.text}});
    gradient.setNanHandling(QCPColorGradient::nhNanColor);
    gradient.setNanColor(colors.nonFinite);
    map->setGradient(gradient);
    map->setInterpolate(false);
    map->setDataRange({std::log10(faintest), std::log10(strongest)});
    m_plot->yAxis->setTicker(QSharedPointer<TripTicker>::create());
    m_plot->yAxis->ticker()->setTickCount(3);
    m_plot->yAxis->setRange(-0.5, static_cast<double>(trips) - 0.5);
}

} // namespace backstep::ui
