#include "ui/plots/NormPlot.h"

#include "ui/plots/PlotStyle.h"
#include "ui/theme/Format.h"
#include "ui/theme/Theme.h"
#include "ui/widgets/Widgets.h"
#include "ui/widgets/Wording.h"

#include <QToolTip>

#include <cmath>

namespace backstep::ui {
namespace {

/// Up to here a line is drawn wide and with dots. QCustomPlot is slow with wide pens.
constexpr std::size_t fewSamples = 150;
constexpr int mostLegendColumns = 3;

QString symbolOf(const PlotData::Line& line, Pass pass)
{
    return pass == Pass::Backward ? u'∇' + line.label : line.label;
}

/// Places a point at a trip. `fromTop` is a share of the plot's height.
void pinToTrip(QCPItemPosition& position, double ordinal, double fromTop)
{
    position.setTypeY(QCPItemPosition::ptAxisRectRatio);
    position.setCoords(ordinal, fromTop);
}

} // namespace

NormPlot::NormPlot(QWidget* parent) : QWidget(parent), m_plot(new QCustomPlot)
{
    makeColumn(this)->addWidget(m_plot);
    m_plot->installEventFilter(this);
    m_plot->setInteractions(QCP::iRangeDrag);
    m_plot->axisRect()->setRangeDrag(Qt::Horizontal);
    m_plot->axisRect()->setMinimumMargins({56, 4, 8, 22});
    m_plot->axisRect()->setMinimumSize(40, 20);
    m_plot->xAxis->setTicker(QSharedPointer<TripTicker>::create());
    m_plot->yAxis->setTicker(QSharedPointer<QCPAxisTickerText>::create());

    placeLegendBeside(*m_plot);

    connect(m_plot, &QCustomPlot::legendClick, this, [this](QCPLegend*, QCPAbstractLegendItem* item) {
        if (auto* entry = qobject_cast<QCPPlottableLegendItem*>(item)) {
            const ValueId value = item->property("value").toInt();
            if (entry->plottable()->visible())
                m_hidden.insert(value);
            else
                m_hidden.erase(value);
            // The redraw is queued, since it deletes the legend item whose click is being handled.
            QMetaObject::invokeMethod(this, &NormPlot::redraw, Qt::QueuedConnection);
        }
    });
    connect(&Theme::instance(), &Theme::changed, this, &NormPlot::applyTheme);
    applyTheme();
}

void NormPlot::applyTheme()
{
    applyPlotTheme(*m_plot);
    redraw();
}

void NormPlot::setData(PlotData plotted, QString hint)
{
    if (plotted.loop != m_data.loop || !plotted.hasSamples())
        m_isZoomed = false;
    if (plotted.lines.empty())
        m_hidden.clear();
    m_data = std::move(plotted);
    m_hint = std::move(hint);
    redraw();
}

void NormPlot::redraw()
{
    m_plot->clearGraphs();
    m_plot->clearItems();
    m_plot->legend->setFillOrder(QCPLayoutGrid::foRowsFirst, false);
    m_plot->legend->setWrap(std::max(1, height() / 20));
    const bool hasSamples = m_data.hasSamples() || m_data.hasFormerSamples();
    m_plot->xAxis->setTicks(hasSamples);
    m_plot->yAxis->setTicks(hasSamples);
    m_plot->yAxis->grid()->setVisible(hasSamples);
    const QString trips = m_data.isNested ? tr("trips of %1, all executions in a row") : tr("trip of %1");
    m_plot->xAxis->setLabel(m_isTitled ? trips.arg(m_data.loopLabel) : QString());
    m_plot->yAxis->setLabel(!m_isTitled ? QString() : m_data.pass == Pass::Forward ? tr("norm") : tr("gradient norm"));
    fitAxes();
    if (hasSamples) {
        drawFormerLines();
        for (int index = 0; index < countOf(m_data.lines); ++index)
            drawLine(m_data.lines[index], index);
        markNonFinite();
        markCurrentTrip();
    }
    if (!m_data.hasSamples())
        addCaption(m_plot, m_hint, Theme::colors().mutedText)->position->setCoords(0.47, 0.5);
    m_plot->replot(QCustomPlot::rpQueuedReplot);
}

void NormPlot::drawLine(const PlotData::Line& line, int index)
{
    if (line.samples.empty())
        return;
    const Colors& colors = Theme::colors();
    const QColor color = colors.series(index);
    const bool isShown = !m_hidden.contains(line.value);
    const bool isSparse = line.samples.size() <= fewSamples;
    const double floor = m_plot->yAxis->range().lower + 0.03 * m_plot->yAxis->range().size();
    QVector<QCPGraphData> points;
    QVector<QCPGraphData> zeros;
    for (const Series::Sample& sample : line.samples) {
        const auto ordinal = static_cast<double>(sample.ordinal);
        points.append({ordinal, heightOf(sample.norm)});
        if (sample.norm == 0)
            zeros.append({ordinal, floor});
    }

    QCPGraph* graph = m_plot->addGraph();
    graph->setProperty("value", line.value);
    const QString name = fontMetrics().elidedText(symbolOf(line, m_data.pass), Qt::ElideMiddle, 120);
    graph->setName(u'‖' + name + u'‖' + (zeros.size() == points.size() ? " = 0" : ""));
    graph->setPen(QPen(isShown ? color : colors.border, isSparse ? 1.6 : 1));
    if (isSparse && isShown)
        graph->setScatterStyle({QCPScatterStyle::ssDisc, line.samples.size() <= 50 ? 4.0 : 2.5});
    graph->data()->set(points, true);
    graph->setVisible(isShown);
    QCPAbstractLegendItem* entry = m_plot->legend->itemWithPlottable(graph);
    entry->setProperty("value", line.value);
    entry->setTextColor(isShown ? color : colors.faintText);
    if (m_plot->legend->itemCount() > mostLegendColumns * m_plot->legend->wrap())
        graph->removeFromLegend();

    if (isShown && !zeros.isEmpty()) {
        QCPGraph* rings = m_plot->addGraph();
        rings->removeFromLegend();
        rings->setLineStyle(QCPGraph::lsNone);
        rings->setScatterStyle({QCPScatterStyle::ssCircle, color, 5});
        rings->data()->set(zeros, true);
    }
}

void NormPlot::drawFormerLines()
{
    const Colors& colors = Theme::colors();
    for (int index = 0; index < countOf(m_data.lines); ++index) {
        const PlotData::Line& line = m_data.lines[index];
        if (line.formerSamples.empty() || m_hidden.contains(line.value))
            continue;
        QCPGraph* graph = m_plot->addGraph();
        graph->removeFromLegend();
        graph->setPen(QPen(mixColors(colors.panel, colors.series(index), 0.45), 1, Qt::DashLine));
        for (const Series::Sample& sample : line.formerSamples)
            graph->addData(static_cast<double>(sample.ordinal), heightOf(sample.norm));
    }
    if (m_data.hasFormerSamples()) {
        QCPItemText* caption = addCaption(m_plot, tr("dashed: before the edit"), colors.faintText);
        caption->setPositionAlignment(Qt::AlignBottom | Qt::AlignRight);
        caption->position->setCoords(0.99, 0.99);
    }
}

void NormPlot::markNonFinite()
{
    const Colors& colors = Theme::colors();
    std::vector<PlotData::Stretch> stretches;
    QStringList captions;
    for (const PlotData::Line& line : m_data.lines) {
        if (m_hidden.contains(line.value) || line.nonFinite.empty())
            continue;
        stretches.insert(stretches.end(), line.nonFinite.begin(), line.nonFinite.end());
        const bool isForward = m_data.pass == Pass::Forward;
        const auto isNonFinite = [](const Series::Sample& sample) { return !std::isfinite(sample.norm); };
        const Series::Sample& first = isForward
                                          ? *std::ranges::find_if(line.samples, isNonFinite)
                                          : *std::find_if(line.samples.rbegin(), line.samples.rend(), isNonFinite);
        captions.append(tr("%1 turns %2 at trip %3")
                            .arg(symbolOf(line, m_data.pass), formatNumber(first.norm), formatTrips(first.trips)));
    }
    if (stretches.empty())
        return;

    // Lines overlap, and the shade should not deepen where they do.
    std::ranges::sort(stretches, {}, &PlotData::Stretch::first);
    QCPItemRect* shade = nullptr;
    std::int64_t end = 0;
    for (const PlotData::Stretch& stretch : stretches) {
        if (!shade || stretch.first > end + 1) {
            shade = new QCPItemRect(m_plot);
            shade->setLayer("grid");
            shade->setBrush(withAlpha(colors.nonFinite, 0.13));
            shade->setPen(QPen(withAlpha(colors.nonFinite, 0.3), 0));
            pinToTrip(*shade->topLeft, static_cast<double>(stretch.first) - 0.5, -0.1);
        }
        end = std::max(end, stretch.last);
        pinToTrip(*shade->bottomRight, static_cast<double>(end) + 0.5, 1.1);
    }
    // NaN spreads the way that its pass goes.
    const bool isAtLeft = m_data.pass == Pass::Backward;
    QCPItemText* caption = addCaption(m_plot, captions.mid(0, 3).join('\n'), colors.nonFinite);
    caption->setPositionAlignment(Qt::AlignTop | (isAtLeft ? Qt::AlignLeft : Qt::AlignRight));
    caption->setTextAlignment(isAtLeft ? Qt::AlignLeft : Qt::AlignRight);
    caption->position->setCoords(isAtLeft ? 0.02 : 0.98, 0.06);
}

void NormPlot::markCurrentTrip()
{
    if (!m_data.currentOrdinal)
        return;
    auto* cursor = new QCPItemLine(m_plot);
    cursor->setPen(QPen(Theme::colors().text, 1, Qt::DashLine));
    pinToTrip(*cursor->start, static_cast<double>(*m_data.currentOrdinal), 0);
    pinToTrip(*cursor->end, static_cast<double>(*m_data.currentOrdinal), 1);
}

void NormPlot::fitAxes()
{
    PositiveRange range;
    if (!m_isZoomed)
        m_plot->xAxis->setRange(-0.5, static_cast<double>(std::max<std::int64_t>(m_data.tripsShown(), 2)) - 0.5);
    const auto makeRoomFor = [&](const std::vector<Series::Sample>& samples) {
        for (const Series::Sample& sample : samples) {
            if (m_plot->xAxis->range().contains(static_cast<double>(sample.ordinal)))
                range.include(sample.norm);
        }
    };
    for (const PlotData::Line& line : m_data.lines) {
        if (!m_hidden.contains(line.value)) {
            makeRoomFor(line.samples);
            makeRoomFor(line.formerSamples);
        }
    }
    fitLogAxis(*m_plot->yAxis, range, std::max(3, height() / 32));
    m_plot->xAxis->ticker()->setTickCount(std::max(2, width() / (m_data.tripCount > 9999 ? 130 : 80)));
}

void NormPlot::zoom(double factor, int x)
{
    const auto trips = static_cast<double>(m_data.tripsShown());
    QCPAxis& axis = *m_plot->xAxis;
    axis.scaleRange(std::max(factor, 3 / axis.range().size()), axis.pixelToCoord(x));
    m_isZoomed = axis.range().size() < trips;
    axis.setRange(axis.range().bounded(-0.5, trips - 0.5));
    redraw();
}

bool NormPlot::eventFilter(QObject* /*watched*/, QEvent* event)
{
    if (!m_data.hasSamples())
        return false;
    if (event->type() == QEvent::Wheel) {
        const auto* wheel = static_cast<QWheelEvent*>(event);
        zoom(std::pow(0.8, wheel->angleDelta().y() / 120.0), qRound(wheel->position().x()));
        return true;
    }
    if (event->type() == QEvent::MouseButtonPress) {
        m_pressedAt = static_cast<QMouseEvent*>(event)->pos();
        m_plot->setInteraction(QCP::iRangeDrag, m_isZoomed);
    } else if (event->type() == QEvent::MouseButtonRelease) {
        const auto* mouse = static_cast<QMouseEvent*>(event);
        const std::optional<std::int64_t> trip = tripAt(mouse->pos());
        if (m_isZoomed && (mouse->pos() - m_pressedAt).manhattanLength() > 3)
            zoom(1, mouse->pos().x());
        else if (trip && mouse->button() == Qt::LeftButton)
            emit tripClicked(*trip);
    } else if (event->type() == QEvent::ToolTip) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const std::optional<std::int64_t> trip = tripAt(help->pos());
        QToolTip::showText(help->globalPos(), trip ? plainToolTip(describeTrip(*trip)) : QString(), this);
        return true;
    }
    return false;
}

void NormPlot::resizeEvent(QResizeEvent* /*event*/)
{
    redraw();
}

std::optional<std::int64_t> NormPlot::tripAt(const QPoint& point) const
{
    if (m_data.tripCount == 0 || !m_plot->axisRect()->rect().contains(point))
        return {};
    return std::clamp<std::int64_t>(std::llround(m_plot->xAxis->pixelToCoord(point.x())), 0, m_data.tripCount - 1);
}

QString NormPlot::describeTrip(std::int64_t ordinal) const
{
    QStringList rows;
    for (const PlotData::Line& line : m_data.lines) {
        const auto sample = std::ranges::lower_bound(line.samples, ordinal, {}, &Series::Sample::ordinal);
        if (sample != line.samples.end()) {
            rows.append(
                tr("‖%1‖ is %2 at trip %3")
                    .arg(symbolOf(line, m_data.pass), formatNumber(sample->norm, 5), formatTrips(sample->trips)));
        }
    }
    return rows.join('\n');
}

QList<QPointF> NormPlot::drawnPoints(ValueId value) const
{
    QList<QPointF> points;
    for (int index = 0; index < m_plot->graphCount(); ++index) {
        if (m_plot->graph(index)->property("value") != QVariant(value))
            continue;
        for (const QCPGraphData& point : *m_plot->graph(index)->data())
            points.append({point.key, std::pow(10.0, point.value)});
    }
    return points;
}

QPoint NormPlot::pointOfTrip(std::int64_t ordinal) const
{
    return {qRound(m_plot->xAxis->coordToPixel(static_cast<double>(ordinal))), m_plot->axisRect()->center().y()};
}

std::unique_ptr<NormPlot> NormPlot::titledCopy(const QSize& size) const
{
    auto copy = std::make_unique<NormPlot>();
    copy->resize(size);
    copy->m_plot->plotLayout()->setMargins({8, 16, 8, 8});
    copy->m_plot->xAxis->setRange(m_plot->xAxis->range());
    copy->m_data = m_data;
    copy->m_hint = m_hint;
    copy->m_hidden = m_hidden;
    copy->m_isZoomed = m_isZoomed;
    copy->m_isTitled = true;
    copy->redraw();
    return copy;
}

} // namespace backstep::ui
