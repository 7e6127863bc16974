#include "ui/canvas/view/Stage.h"

#include "ui/canvas/GraphView.h"
#include "ui/canvas/Handover.h"
#include "ui/canvas/scene/BoxPainter.h"
#include "ui/canvas/view/Breadcrumb.h"
#include "ui/canvas/view/Minimap.h"
#include "ui/theme/Theme.h"

#include <QPainter>

#include <algorithm>

namespace backstep::canvas {
namespace {

/// A graph with up to this many nodes is laid out in a few hundredths of a second, so the window's thread does it.
constexpr int LargestLaidOutAtOnce = 1200;

/// The frame and those around it, outermost first.
std::vector<const Node*> framesAround(const Node* frame)
{
    std::vector<const Node*> frames;
    for (; frame; frame = frame->block()->owner())
        frames.insert(frames.begin(), frame);
    return frames;
}

std::optional<QPointF> cornerIn(const DiagramScene* scene, const Key& key)
{
    const int box = scene ? scene->diagram().find(key) : -1;
    return box < 0 ? std::nullopt : std::optional(handleOf(scene->diagram().boxes[box]).topLeft());
}

} // namespace

Stage::Stage(GraphView& owner)
    : view(owner),
      camera(*owner.viewport(), [this] { followCamera(); }),
      m_minimap(new Minimap(camera, &owner)),
      m_breadcrumb(new Breadcrumb(
          [this](int step) {
              showFromStart(step == 0 ? std::nullopt
                                      : std::optional(framesAround(viewpoint().entered)[step - 1]->id()));
          },
          &owner)),
      m_composition(std::make_shared<Composition>())
{
    m_worker.setMaxThreadCount(1);
}

Stage::~Stage()
{
    m_worker.clear();
    m_worker.waitForDone();
    handover::arrive();
    m_minimap->setScene(nullptr);
}

const Node* Stage::findNode(NodeId id) const
{
    return request.graph ? canvas::findNode(*request.graph, id) : nullptr;
}

const Box* Stage::selectedBox() const
{
    return m_scene->marks().selected < 0 ? nullptr : &m_scene->diagram().boxes[m_scene->marks().selected];
}

void Stage::reset(std::shared_ptr<const Graph> graph, const Arrangement& arrangement)
{
    m_minimap->setScene(nullptr);
    m_breadcrumb->setSteps({});
    m_scene.reset();
    m_composition = std::make_shared<Composition>();
    m_afterLayout = {};
    annotations = {};
    isEdited = false;
    created = {};
    request = {.graph = std::move(graph),
               .showsArithmetic = request.showsArithmetic,
               .unfolded = {.isEditable = request.unfolded.isEditable},
               .arrangement = arrangement};
    refresh();
    if (!request.graph)
        emit view.hiddenNodesChanged();
}

void Stage::refresh(const Key& anchor)
{
    if (anchor != Key{})
        m_anchor = anchor;
    const int generation = ++m_generation;
    m_worker.clear();
    m_isLayingOut = request.graph != nullptr;
    view.viewport()->update();
    if (!m_isLayingOut || m_isLayoutHeld)
        return;
    const auto layOut = [wanted = request, before = m_composition] {
        const auto composition = std::make_shared<Composition>(*before);
        Diagram diagram = compose(wanted, *composition);
        return std::pair(composition, std::make_shared<DiagramScene>(composition->subject, std::move(diagram)));
    };
    if (request.graph->nodeIdLimit() <= LargestLaidOutAtOnce) {
        const auto [composition, scene] = layOut();
        install(composition, scene);
        return;
    }
    const auto onWorker = [this](auto task) { m_worker.start(std::move(task)); };
    handover::through(onWorker, [this, generation, layOut] {
        handover::to(&view, [this, generation, result = layOut()] {
            if (generation == m_generation)
                install(result.first, result.second);
        });
    });
}

void Stage::whenLaidOut(std::function<void()> action)
{
    if (m_isLayingOut)
        m_afterLayout = std::move(action);
    else if (m_scene)
        action();
}

void Stage::install(std::shared_ptr<const Composition> composition, std::shared_ptr<DiagramScene> scene)
{
    const bool startsOver = request.opening == DiagramRequest::Opening::AsAtFirst ||
                            (viewpoint().entered && !composition->viewpoint.entered);
    std::shared_ptr<const DiagramScene> before = std::exchange(m_scene, std::move(scene));
    std::shared_ptr<const Composition> former = std::exchange(m_composition, std::move(composition));
    const Node* entered = viewpoint().entered;
    request.entered = entered ? std::optional(entered->id()) : std::nullopt;
    request.opening = DiagramRequest::Opening::AsBefore;
    request.uncovered.clear();
    request.displaced.clear();
    request.forgetsPlaces = request.choosesStacking = m_isLayingOut = false;

    annotate();
    aimCamera(before.get(), startsOver);
    showBreadcrumb();
    if (const auto action = std::exchange(m_afterLayout, {}))
        action();
    const Subject& subject = m_scene->subject();
    const bool hidesOthers = !before || before->subject().graph != subject.graph ||
                             !before->subject().folding.hidesSameNodes(subject.folding);
    noteWhatIsOpen();
    if (hidesOthers)
        emit view.hiddenNodesChanged();
    emit view.laidOut();
}

void Stage::aimCamera(const DiagramScene* before, bool startsOver)
{
    const Key anchor = std::exchange(m_anchor, {});
    const std::optional<QPointF> oldCorner = cornerIn(before, anchor);
    const std::optional<QPointF> corner = cornerIn(m_scene.get(), anchor);
    const std::vector<Box>& boxes = m_scene->diagram().boxes;
    camera.setPicture(m_scene->pictureRect(), boxes.size() > 1 ? handleOf(boxes[1]).center() : QPointF());
    if (startsOver || (camera.isAutomatic() && (!corner || camera.fitsLegibly())))
        camera.showOpening();
    else if (oldCorner && corner)
        camera.hold(*corner, camera.transform().map(*oldCorner));
    else if (!camera.visibleRect().intersects(m_scene->pictureRect()))
        camera.bringIntoView(m_scene->pictureRect());
    m_minimap->followCamera();
}

void Stage::showBreadcrumb()
{
    const Subject& subject = m_scene->subject();
    QStringList steps{subject.graph->name().empty() ? GraphView::tr("model") : literalText(subject.graph->name())};
    for (const Node* frame : framesAround(viewpoint().entered))
        steps += subject.names.node(*frame);
    m_breadcrumb->setSteps(steps);
}

/// Uncovering a node may have opened what the user had closed.
void Stage::noteWhatIsOpen()
{
    bool hasChanged = false;
    for (auto& [anchor, isOpen] : request.arrangement.expanded) {
        if (!isOpen && viewpoint().open.contains(Key::of(anchor)))
            isOpen = hasChanged = true;
    }
    if (hasChanged)
        emit view.expansionChanged(request.arrangement.expanded);
}

void Stage::followCamera()
{
    view.viewport()->update();
    m_minimap->followCamera();
}

void Stage::showFromStart(std::optional<NodeId> entered)
{
    request.entered = entered;
    request.opening = DiagramRequest::Opening::AsAtFirst;
    refresh();
}

void Stage::holdLayout(bool isHeld)
{
    if (std::exchange(m_isLayoutHeld, isHeld) != isHeld && m_isLayingOut)
        refresh();
}

void Stage::lift(std::set<int> boxes, const Use& wire)
{
    if (!m_scene->lift(std::move(boxes), wire))
        return;
    m_cache.invalidate();
    view.viewport()->update();
}

void Stage::annotate()
{
    m_cache.invalidate();
    view.viewport()->update();
    m_breadcrumb->update();
    if (!m_scene)
        return;
    // While the scene is of an older graph, the run's positions and findings do not apply to it.
    m_scene->annotate(isCurrent() ? annotations : Annotations{{}, annotations.breakpoints, {}, annotations.selection});
    m_minimap->setScene(m_scene.get());
}

void Stage::paint(QPainter& painter)
{
    const QRect area = view.viewport()->rect();
    if (m_scene)
        painter.drawPixmap(0, 0, m_cache.picture(*m_scene, camera.transform(), area.size(), view.devicePixelRatioF()));
    else
        painter.fillRect(area, Theme::colors().canvas);
    if (m_isLayingOut && !m_isLayoutHeld) {
        painter.setFont(Theme::font());
        painter.setPen(Theme::colors().mutedText);
        painter.drawText(area.adjusted(14, 9, -14, -9), m_scene ? Qt::AlignTop | Qt::AlignRight : Qt::AlignCenter,
                         GraphView::tr("Laying out…"));
    }
}

} // namespace backstep::canvas
