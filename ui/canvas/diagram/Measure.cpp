#include "ui/canvas/diagram/Measure.h"

#include "ui/canvas/diagram/Metrics.h"

#include <algorithm>
#include <cmath>

namespace backstep::canvas {
namespace {

using metrics::Face;
using metrics::textWidth;

constexpr double WidestOneLineNode = 108;
constexpr double WidestNode = 150;
constexpr double WidestPort = 110;
constexpr double WidestCondition = 560;
/// Fits "backward · trip 13 · 20 trips".
constexpr double LoopStatusWidth = 200;

void measureNode(Box& box)
{
    const double padding = metrics::TextLeft + metrics::TextRight;
    const double title = textWidth(box.title, Face::Title) + (box.canToggle() ? metrics::ArrowWidth : 0) + padding;
    const double detail = textWidth(box.detail, Face::Small);
    const double oneLine = title + (box.detail.isEmpty() ? 0 : metrics::WordGap + detail);
    box.hasDetailLine = !box.detail.isEmpty() && oneLine > WidestOneLineNode;
    const double width =
        std::max({box.hasDetailLine ? std::max(title, detail + padding) : oneLine, double{metrics::NarrowestNode},
                  std::min(textWidth(box.type, Face::Small) + padding, WidestOneLineNode + 10)});
    const double ports = std::max<double>(box.inputCount, static_cast<double>(box.results.size()));
    const double height = metrics::NodeHeight + (box.hasDetailLine ? metrics::LineHeight : 0);
    box.rect = {0, 0, std::ceil(std::min(width, WidestNode)), std::max(height, metrics::PortSpacing * ports + 2)};
}

void measurePort(Box& box)
{
    const double caption = box.detail.isEmpty() ? 0 : textWidth(box.detail, Face::Small) + metrics::FrameInset + 5;
    const double width = std::clamp(std::max(textWidth(box.title, Face::Port) + 18, caption), 32.0, WidestPort);
    box.rect = QRectF(0, 0, std::ceil(width), metrics::PortHeight + (box.detail.isEmpty() ? 0 : metrics::LineHeight));
}

double headerWidth(const Box& frame)
{
    if (frame.kind == Box::Kind::Root)
        return 0;
    double width = std::min(textWidth(frame.title, Face::Title), 2 * WidestNode) + metrics::ArrowWidth;
    if (frame.node && frame.node->op() == op::While)
        width += LoopStatusWidth;
    for (const QString& line : frame.condition)
        width = std::max(width, std::min(textWidth(line, Face::Code), WidestCondition) + metrics::VerdictWidth + 16);
    return std::ceil(width + 2 * (metrics::FramePadding + frame.inset));
}

double headerHeight(const Box& frame)
{
    if (frame.kind == Box::Kind::Root)
        return 0;
    if (frame.condition.isEmpty())
        return frame.isGroup() ? metrics::GroupHeaderHeight : metrics::HeaderHeight;
    return metrics::HeaderHeight + 2 * metrics::ConditionPadding + metrics::FramePadding / 2.0 +
           static_cast<double>(frame.condition.size()) * metrics::ConditionLineHeight;
}

} // namespace

void measure(Box& box)
{
    if (!box.isPort())
        measureNode(box);
    else if (box.kind != Box::Kind::Passage)
        measurePort(box);
}

QSizeF headerSize(const Box& frame)
{
    return {headerWidth(frame), headerHeight(frame)};
}

int portHeight(const Box& box, int port, bool isInput)
{
    if (box.kind == Box::Kind::Passage)
        return 0;
    if (box.isPort())
        return metrics::PortHeight / 2;
    if (box.kind == Box::Kind::Frame && box.condition.isEmpty())
        return metrics::HeaderHeight / 2;
    if (box.kind == Box::Kind::Frame)
        return metrics::HeaderHeight + metrics::ConditionPadding + metrics::ConditionLineHeight / 2;
    const double count = isInput ? box.inputCount : static_cast<double>(box.results.size());
    return static_cast<int>(box.rect.height() / 2 + (port - (count - 1) / 2) * metrics::PortSpacing);
}

} // namespace backstep::canvas
