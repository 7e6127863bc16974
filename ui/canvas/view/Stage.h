#pragma once

#include "core/project/editing/Edits.h"
#include "ui/canvas/diagram/Composition.h"
#include "ui/canvas/scene/Picking.h"
#include "ui/canvas/view/Camera.h"
#include "ui/canvas/view/SceneCache.h"

#include <QThreadPool>

namespace backstep {
class GraphView;
}

namespace backstep::canvas {

class Breadcrumb;
class Minimap;

/// Holds the scene that a GraphView shows. Change `request` and call `refresh`, and the scene is laid out to match.
class Stage {
public:
    explicit Stage(GraphView& owner);
    ~Stage();

    /// Null when there is no graph, or none has been laid out yet.
    const DiagramScene* scene() const { return m_scene.get(); }
    const Viewpoint& viewpoint() const { return m_composition->viewpoint; }
    /// A large graph is laid out on another thread. Until then, the scene is the one before.
    bool isLayingOut() const { return m_isLayingOut; }
    bool isEditable() const { return request.unfolded.isEditable; }
    /// Whether the scene is of the latest graph, so that edits can be made from it.
    bool isCurrent() const { return m_scene && m_scene->subject().graph == request.graph; }
    const Node* findNode(NodeId id) const;
    const Box* selectedBox() const;
    Hit hitAt(const QPointF& viewPoint) const { return canvas::hitAt(*m_scene, camera.toScene(viewPoint)); }

    void reset(std::shared_ptr<const Graph> graph, const Arrangement& arrangement);
    /// The box with the key, if both diagrams have it, stays where it is on the screen.
    void refresh(const Key& anchor = {});
    /// Calls `action` at once, or when the layout that is under way has arrived. It replaces an action that is still
    /// waiting.
    void whenLaidOut(std::function<void()> action);
    void showFromStart(std::optional<NodeId> entered);
    /// A drag holds pointers into the scene, so a new layout must wait until it is over.
    void holdLayout(bool isHeld);
    void lift(std::set<int> boxes, const Use& wire = {});

    void annotate();
    void paint(QPainter& painter);

    GraphView& view;
    DiagramRequest request;
    Annotations annotations;
    Camera camera;
    /// Once the graph has been edited, the picture is laid out from scratch only if the user asks.
    bool isEdited = false;
    /// What the last edit created. Selecting it does not move the camera if it is in view.
    Created created;

private:
    void install(std::shared_ptr<const Composition> composition, std::shared_ptr<DiagramScene> scene);
    void aimCamera(const DiagramScene* before, bool startsOver);
    void showBreadcrumb();
    void noteWhatIsOpen();
    void followCamera();

    Minimap* m_minimap;
    Breadcrumb* m_breadcrumb;
    std::shared_ptr<const Composition> m_composition;
    std::shared_ptr<DiagramScene> m_scene;
    SceneCache m_cache;

    Key m_anchor;
    std::function<void()> m_afterLayout;
    bool m_isLayingOut = false;
    bool m_isLayoutHeld = false;
    /// Counts the layouts that were started, so that the result of an outdated one can be dropped.
    int m_generation = 0;
    QThreadPool m_worker;
};

} // namespace backstep::canvas
