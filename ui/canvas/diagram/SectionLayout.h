#pragma once

#include "ui/canvas/diagram/Subject.h"
#include "ui/canvas/layout/Placement.h"

namespace backstep::canvas {

/// Where the automatic layout put the contents of one section, before anything was pushed or moved by hand.
struct SectionMemory {
    /// The identity and the port at each end.
    using WireKey = std::tuple<Key, int, Key, int>;

    std::map<Key, QRectF> boxes;
    std::map<WireKey, Route> routes;
    QSizeF size;
    bool isHandBuilt = false;
};

/// The earlier layout, which keeps the picture still while its graph is edited. It is keyed by frame and block.
using LayoutMemory = std::map<std::pair<Key, int>, SectionMemory>;

/// Lays out one section whose boxes have their sizes: automatically the first time, and from memory after that.
class SectionLayout {
public:
    /// `localIndex` is scratch space, with an element for each box. Without `memory`, the layout is all automatic.
    SectionLayout(const Diagram& diagram, int frame, const Section& section, const Viewpoint& viewpoint,
                  SectionMemory* memory, std::vector<int>& localIndex);

    /// The width that the frame needs for this section, as far as is known before `place`.
    double width() const;
    /// An automatic layout is centred in `frameWidth`. Boxes and routes are in the section's order.
    Placement place(double frameWidth);

private:
    const Box& box(int local) const { return m_diagram.boxes[m_section.boxes[local]]; }
    const HandPosition* positionOf(const Box& placed) const;
    SectionMemory::WireKey keyOf(int edge) const;
    void buildProblem(std::vector<int>& localIndex);
    void chooseMethod();
    Placement centred(double frameWidth) const;
    void remember(const Placement& placement);
    Placement placeFromMemory();

    const Diagram& m_diagram;
    int m_frame;
    const Section& m_section;
    const Viewpoint& m_viewpoint;
    SectionMemory* m_memory;
    LayoutProblem m_problem;
    std::optional<BlockLayout> m_automatic;
    int m_countByHand = 0;
};

} // namespace backstep::canvas
