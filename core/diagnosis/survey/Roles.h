#pragma once

#include "core/diagnosis/survey/Survey.h"

namespace backstep {

/// What each value is to the model: data, something that is learned, or a part of the loss.
class Roles {
public:
    using Edge = Dependence::Edge;

    explicit Roles(Examination& examination);

    /// The parameters that training changes. In a model that was saved with all of them frozen, those of rank 1 and up.
    const std::vector<Slot>& learners() const { return m_learners; }
    /// As `Edge::passesGradient`, but not where the run has shown that an end holds integers.
    bool carriesGradient(const Edge& edge) const;
    /// Null for the input of a block.
    const Program::NodeInfo* producerOf(Slot slot) const;

    /// It depends on an input of the model, or on a random draw.
    bool isFromData(Slot slot) const { return m_isFromData[slot]; }
    /// It depends on a parameter, though perhaps through a detach.
    bool isFromParameter(Slot slot) const { return m_isFromParameter[slot]; }
    /// Its gradient flows on to a learner.
    bool isLearned(Slot slot) const { return m_isLearned[slot]; }
    /// It affects the loss with no layer in between.
    bool isPartOfLoss(Slot slot) const { return m_isPartOfLoss[slot]; }
    /// A product with weights.
    bool isLayer(const Program::NodeInfo& node) const;
    /// Activations are rounded to integers, so the gradient is not one that anybody trains with.
    bool isQuantisedForInference() const { return m_isQuantised; }

    /// "grad w" for each input and parameter to which the gradient of `slot` flows on.
    std::vector<std::string> gradientsBehind(Slot slot) const;

private:
    void findLearners();

    const Program& m_program;
    const Survey& m_survey;
    std::vector<Slot> m_learners;
    std::vector<bool> m_isFromData;
    std::vector<bool> m_isFromParameter;
    std::vector<bool> m_isLearned;
    std::vector<bool> m_isPartOfLoss;
    bool m_isQuantised = false;
};

/// Whether the node only rearranges, converts or picks the elements of its operand.
bool onlyMovesElements(const Node& node);
bool isOneOf(const Node& node, std::initializer_list<std::string_view> operators);

} // namespace backstep
