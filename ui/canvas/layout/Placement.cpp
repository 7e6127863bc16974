#include "ui/canvas/layout/Placement.h"

#include "ui/canvas/layout/Rewiring.h"

#include <algorithm>
#include <set>

namespace backstep::canvas {
namespace {

/// The gap that is left after a box where there is room for it.
constexpr double ComfortableGap = 34;
constexpr double FirstPortRow = 8;
constexpr double PortRowGap = 24;

class Placer {
public:
    Placer(const LayoutProblem& problem, const PlacementHints& hints)
        : m_problem(problem), m_hints(hints), m_boxes(problem.boxes.size()), m_leftPortWidth(portWidth(Pin::Left))
    {
        for (const Edge& edge : problem.edges) {
            m_boxes[edge.to].feeds.push_back(&edge);
            m_boxes[edge.from].readers.push_back(&edge);
        }
        for (int index = 0; index < count(); ++index) {
            const PlacementHints::Box& known = hints.boxes[index];
            const std::optional<QPointF> corner = known.byHand ? known.byHand : known.remembered;
            State& box = m_boxes[index];
            box.isNew = !corner;
            box.wanted = box.rect = {corner.value_or(QPointF()),
                                     QSizeF(problem.boxes[index].width, problem.boxes[index].height)};
        }
    }

    Placement run()
    {
        traceNewBoxes();
        placeNamedPorts(Pin::Left);
        placeByHand();
        for (int box = 0; box < count(); ++box) {
            if (isWaiting(box) && (!m_boxes[box].isNew || isInterposed(box)))
                placeAfterFeeders(box);
        }
        for (int box = count() - 1; box >= 0; --box) {
            if (isWaiting(box) && m_boxes[box].feedsOld)
                placeBeforeReaders(box);
        }
        for (int box = 0; box < count(); ++box) {
            if (isWaiting(box)) {
                placeAfterFeeders(box);
                m_placement.settled.push_back(box);
            }
        }
        placeNamedPorts(Pin::Right);
        placePassages(Pin::Left);
        placePassages(Pin::Right);
        placeEdges();
        rewire(m_problem, m_hints, m_placement);
        return std::move(m_placement);
    }

private:
    using Edge = LayoutProblem::Edge;

    struct State {
        std::vector<const Edge*> feeds;
        std::vector<const Edge*> readers;
        /// Where the box would be if nothing had pushed it aside.
        QRectF wanted;
        QRectF rect;
        bool isNew = false;
        bool isPlaced = false;
        // These say how a new box is connected to old ones, directly or through other new boxes.
        bool feedsOld = false;
        bool isFedByOld = false;
        bool followsInterposed = false;
    };

    int count() const { return static_cast<int>(m_boxes.size()); }
    Pin pinOf(int box) const { return m_problem.boxes[box].pin; }
    bool isByHand(int box) const { return m_hints.boxes[box].byHand.has_value(); }
    bool isOld(int box) const { return pinOf(box) == Pin::None && !m_boxes[box].isNew; }
    bool isWaiting(int box) const { return pinOf(box) == Pin::None && !m_boxes[box].isPlaced; }
    bool isInterposed(int box) const { return m_boxes[box].feedsOld && m_boxes[box].isFedByOld; }

    bool canHang(const Edge& edge) const
    {
        return m_problem.boxes[edge.from].canStack && m_problem.boxes[edge.to].canStack;
    }

    void traceNewBoxes()
    {
        for (int index = count() - 1; index >= 0; --index) {
            State& box = m_boxes[index];
            for (const Edge* edge : box.readers)
                box.feedsOld |=
                    box.isNew && pinOf(index) == Pin::None && (isOld(edge->to) || m_boxes[edge->to].feedsOld);
        }
        for (State& box : m_boxes) {
            for (const Edge* edge : box.feeds) {
                box.isFedByOld |= box.isNew && (isOld(edge->from) || m_boxes[edge->from].isFedByOld);
                box.followsInterposed |= isInterposed(edge->from) || m_boxes[edge->from].followsInterposed;
            }
        }
    }

    void placeByHand()
    {
        std::vector<int> boxes;
        for (int box = 0; box < count(); ++box) {
            if (isByHand(box) && !m_boxes[box].followsInterposed)
                boxes.push_back(box);
        }
        // They are placed from the top left, so that a frame that grows pushes its neighbours, and is not pushed
        // itself.
        std::ranges::stable_sort(boxes, {}, [this](int box) { return m_boxes[box].rect.x() + m_boxes[box].rect.y(); });
        for (const int box : boxes)
            settle(box, true);
    }

    /// Puts a new box level with its rightmost feeder, or into a stack if it was inserted into that stack's wire.
    void proposePlace(State& box) const
    {
        const Edge* main = nullptr;
        for (const Edge* edge : box.feeds) {
            const State& feeder = m_boxes[edge->from];
            if (feeder.isPlaced && (!main || feeder.rect.right() > m_boxes[main->from].rect.right()))
                main = edge;
        }
        if (!main) {
            box.rect.moveTo(m_leftPortWidth + m_hints.edgeGap, m_content.isNull() ? 0 : m_content.bottom() + 23);
            box.wanted = box.rect;
            return;
        }
        const State& feeder = m_boxes[main->from];
        const bool entersStack =
            canHang(*main) && std::ranges::any_of(box.readers, [&](const Edge* edge) {
                return isOld(edge->to) && canHang(*edge) && hangsUnder(m_boxes[edge->to].wanted, feeder.wanted);
            });
        if (entersStack) {
            box.rect.setWidth(std::max(box.rect.width(), feeder.rect.width()));
            box.rect.moveTo(feeder.wanted.topLeft() + QPointF(0, 1));
        } else {
            const double left = pinOf(main->from) == Pin::Left ? m_leftPortWidth : feeder.rect.right();
            box.rect.moveTo(left + std::max(ComfortableGap, m_hints.edgeGap),
                            feeder.rect.top() + main->fromY - main->toY);
        }
        box.wanted = box.rect;
    }

    bool wasHanging(const Edge& edge) const
    {
        const QRectF& upper = m_boxes[edge.from].wanted;
        const QRectF& lower = m_boxes[edge.to].wanted;
        const bool isSqueezedIn = (m_boxes[edge.from].isNew || m_boxes[edge.to].isNew) &&
                                  upper.left() == lower.left() && upper.top() < lower.top();
        return canHang(edge) && (isSqueezedIn || hangsUnder(lower, upper));
    }

    /// What the user has put in an odd place stays there, and pushes nothing but what it lies on.
    bool pushes(const Edge& edge) const
    {
        const State& from = m_boxes[edge.from];
        if (pinOf(edge.from) != Pin::None || !from.isPlaced)
            return false;
        const bool wasInOrder = from.wanted.right() < m_boxes[edge.to].wanted.left() || wasHanging(edge);
        return isInterposed(edge.from) || (!isByHand(edge.from) && !isByHand(edge.to)) ||
               (wasInOrder && from.rect != from.wanted);
    }

    void placeAfterFeeders(int index)
    {
        State& box = m_boxes[index];
        if (box.isNew)
            proposePlace(box);
        std::set<int> above;
        for (const Edge* edge : box.feeds) {
            if (pushes(*edge) && wasHanging(*edge))
                above.insert(edge->from);
            else if (pushes(*edge))
                moveRightOf(m_boxes[edge->from].rect, box.rect);
        }
        if (above.size() != 1 || !hang(box.rect, m_boxes[*above.begin()].rect)) {
            for (const int feeder : above)
                moveRightOf(m_boxes[feeder].rect, box.rect);
        }
        settle(index, true);
    }

    static void moveRightOf(const QRectF& feeder, QRectF& rect)
    {
        if (rect.left() < feeder.right() + BoxClearance.right())
            rect.moveLeft(feeder.right() + ComfortableGap);
    }

    /// Does nothing unless there is room for the box and its wire.
    bool hang(QRectF& rect, const QRectF& above)
    {
        const QRectF hung({above.left(), std::max(rect.top(), above.bottom() + BoxClearance.bottom())}, rect.size());
        const QRectF shaft(above.bottomLeft(), hung.topRight());
        if (rect.left() > above.left() || !hangsUnder(hung, above) ||
            !m_taken.within(shaft | (hung + BoxClearance)).empty())
            return false;
        rect = hung;
        m_taken.add(shaft.adjusted(0, 0, 0, -BoxClearance.top()), -1);
        return true;
    }

    void placeBeforeReaders(int index)
    {
        State& box = m_boxes[index];
        const Edge* first = nullptr;
        for (const Edge* edge : box.readers) {
            const State& reader = m_boxes[edge->to];
            if (reader.isPlaced && (!first || reader.rect.left() < m_boxes[first->to].rect.left()))
                first = edge;
        }
        const QRectF& reader = m_boxes[first->to].rect;
        box.rect.moveTo(reader.left() - ComfortableGap - box.rect.width(), reader.top() + first->toY - first->fromY);
        settle(index, false);
    }

    QRectF slidUntilFree(QRectF rect, Qt::Orientation way) const
    {
        for (auto others = m_taken.within(rect + BoxClearance); !others.empty();
             others = m_taken.within(rect + BoxClearance)) {
            if (way == Qt::Horizontal)
                rect.moveLeft(others[0].rect.right() + ComfortableGap);
            else
                rect.moveTop(others[0].rect.bottom() + BoxClearance.bottom() + 10);
        }
        return rect;
    }

    void settle(int index, bool mayGoRight)
    {
        State& box = m_boxes[index];
        const QRectF lower = slidUntilFree(box.rect, Qt::Vertical);
        if (lower != box.rect && mayGoRight) {
            const QRectF further = slidUntilFree(box.rect, Qt::Horizontal);
            // Under its own feeder, a box would be reached by a wire that runs backwards.
            const bool liesOnFeeder = std::ranges::any_of(box.feeds, [&](const Edge* edge) {
                return isOld(edge->from) && m_boxes[edge->from].rect.intersects(box.rect + BoxClearance);
            });
            box.rect = liesOnFeeder || further.x() - box.rect.x() < lower.y() - box.rect.y() ? further : lower;
        } else {
            box.rect = lower;
        }
        box.isPlaced = true;
        m_taken.add(box.rect, index);
        m_content |= box.rect;
    }

    double portWidth(Pin pin) const
    {
        int width = 0;
        for (const LayoutProblem::Box& box : m_problem.boxes)
            width = std::max(width, box.pin == pin ? box.width : 0);
        return width;
    }

    /// The top at which a port's first wire is straight.
    std::optional<double> levelOf(int port) const
    {
        for (const Edge* edge : m_boxes[port].feeds) {
            if (m_boxes[edge->from].isPlaced)
                return m_boxes[edge->from].rect.top() + edge->fromY - edge->toY;
        }
        for (const Edge* edge : m_boxes[port].readers) {
            if (m_boxes[edge->to].isPlaced)
                return m_boxes[edge->to].rect.top() + edge->toY - edge->fromY;
        }
        return std::nullopt;
    }

    /// Orders the ports from the top. New ports come last, unless the order is the signature's.
    std::vector<int> namedPorts(Pin pin)
    {
        std::vector<int> ports;
        std::vector<double> tops;
        for (int box = 0; box < count(); ++box) {
            if (pinOf(box) != pin || m_hints.boxes[box].rank < 0)
                continue;
            ports.push_back(box);
            if (!m_boxes[box].isNew)
                tops.push_back(m_boxes[box].rect.top());
        }
        std::ranges::sort(tops);
        std::ranges::sort(ports, {}, [this](int box) {
            const bool byRank = m_hints.keepsPortsInOrder || m_boxes[box].isNew;
            return std::tuple(byRank, byRank ? 0 : m_boxes[box].rect.top(), m_hints.boxes[box].rank);
        });
        auto top = tops.begin();
        for (const int port : ports) {
            if (!m_boxes[port].isNew)
                m_boxes[port].rect.moveTop(*top++);
        }
        return ports;
    }

    void placeNamedPorts(Pin pin)
    {
        std::optional<double> bottom;
        for (const int port : namedPorts(pin)) {
            State& box = m_boxes[port];
            const double nextRow = bottom ? *bottom + PortRowGap : FirstPortRow;
            const double top = box.isNew ? levelOf(port).value_or(nextRow) : box.rect.top();
            box.rect.moveTop(bottom ? std::max(top, *bottom + BoxClearance.bottom()) : top);
            box.isPlaced = true;
            bottom = box.rect.bottom();
        }
    }

    void placePassages(Pin pin)
    {
        constexpr QMarginsF room(1, 10, 1, 10);
        Obstacles edge;
        std::vector<int> passages;
        for (int box = 0; box < count(); ++box) {
            if (pinOf(box) == pin && m_boxes[box].isPlaced)
                edge.add({0, m_boxes[box].rect.top(), 1, m_boxes[box].rect.height()}, box);
            else if (pinOf(box) == pin)
                passages.push_back(box);
        }
        std::ranges::stable_sort(passages, {}, [this](int box) { return m_boxes[box].isNew; });
        for (const int passage : passages) {
            State& box = m_boxes[passage];
            QRectF spot(0, box.isNew ? levelOf(passage).value_or(FirstPortRow) : box.rect.top(), 1, 1);
            for (auto others = edge.within(spot + room); !others.empty(); others = edge.within(spot + room))
                spot.moveTop(others[0].rect.bottom() + room.bottom() + 2);
            edge.add(spot, passage);
            box.rect.moveTop(spot.top());
            box.isPlaced = true;
        }
    }

    void placeEdges()
    {
        QRectF bounds({}, m_hints.leastSize.expandedTo({1, 1}));
        const double left = m_leftPortWidth + m_hints.edgeGap;
        const double right = portWidth(Pin::Right) + m_hints.edgeGap;
        bounds |= m_content.isNull() ? QRectF(0, 0, left + right, 1) : m_content + QMarginsF(left, 0, right, 0);
        for (int index = 0; index < count(); ++index) {
            QRectF& rect = m_boxes[index].rect;
            if (pinOf(index) != Pin::None)
                rect.moveLeft(pinOf(index) == Pin::Left ? bounds.left() : bounds.right() - rect.width());
            bounds |= rect;
            m_placement.boxes.push_back(rect);
        }
        m_placement.bounds = bounds;
    }

    const LayoutProblem& m_problem;
    const PlacementHints& m_hints;
    std::vector<State> m_boxes;
    double m_leftPortWidth;
    /// These two cover the boxes that have been placed, other than ports.
    Obstacles m_taken;
    QRectF m_content;
    Placement m_placement;
};

} // namespace

bool hangsUnder(const QRectF& lower, const QRectF& upper)
{
    // This allows for the gap that a deleted node leaves between them.
    constexpr double longestDrop = 80;
    return lower.left() == upper.left() && lower.top() > upper.bottom() && lower.top() <= upper.bottom() + longestDrop;
}

Placement placeFromHints(const LayoutProblem& problem, const PlacementHints& hints)
{
    return Placer(problem, hints).run();
}

} // namespace backstep::canvas
