#pragma once

#include "core/project/Edits.h"
#include "ui/canvas/diagram/Composition.h"
#include "ui/canvas/scene/Picking.h"
#include "ui/canvas/view/SceneCache.h"
#include "ui/canvas/view/Camera.h"

#include <QThreadPool>

namespace backstep {
class GraphView;
}

namespace backstep::canvas {

class Breadcrumb;
class Minimap;

/// What a GraphView shows. Change `request` and call `refresh`: the scene follows, at once for a small graph.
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
    /// At once, or when the layout that is under way has arrived. It replaces an earlier request.
    void whenLaidOut(std::function<void()> action);
    void showFromStart(std::optional<NodeId> entered);
    /// A gesture points into the scene, which therefore stays until it is over.
    void holdLayout(bool isHeld);
    void lift(std::set<int> boxes, const Use& wire = {});

    void annotate();
    void paint(QPainter& painter);

    GraphView& view;
    DiagramRequest request;
    Annotations annotations;
    Camera camera;
    /// Once it is, nothing but the user's asking lays the picture out anew.
    bool isEdited = false;
    /// By the last edit. Selecting it is no reason to move the camera, if it can be seen.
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
    /// Tells the latest layout from those that it has made pointless.
    int m_generation = 0;
    QThreadPool m_worker;
};

} // namespace backstep::canvas
