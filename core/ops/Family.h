#pragma once

#include "core/ops/Operator.h"

namespace backstep::ops {

using prim::Expr;
using Exprs = std::vector<Expr>;
/// "x" is required, "bias?" is optional, and "parts..." takes the rest.
using PortNames = ArrayRef<const char*>;

/// Adds operators to the registry. The functions after `add` describe the one that was added last.
class Family {
public:
    Family(std::vector<Operator>& registry, const char* name) : m_registry(registry), m_name(name) {}

    /// The functions after this describe every operator that is added from here on, until it is called again.
    Family& fromHereOn();

    Family& add(std::string_view name, PortNames inputs, const char* help, Exprs (*compute)(const Call&));
    Family& add(std::string_view name, PortNames inputs, const char* help, Expr (*compute)(const Call&));
    /// Of `x`.
    Family& add(std::string_view name, const char* help, Expr (*compute)(Expr));
    /// Of `a` and `b`, promoted to one dtype.
    Family& add(std::string_view name, const char* help, Expr (*compute)(Expr, Expr));
    /// An operator that the machine runs itself.
    Family& declare(std::string_view name, PortNames inputs, const char* help);

    /// Instead of the one output `y`.
    Family& outputs(PortNames names);
    Family& attribute(const char* name, Attribute byDefault);
    /// `example` gives the type, and a value for an editor to start from.
    Family& required(const char* name, Attribute example);
    Family& optional(const char* name, Attribute example);
    Family& noGradient();
    Family& stepwise();
    Family& random();
    Family& autocastsToHalf();
    Family& autocastsToFloat32();
    Family& elementwise();
    Family& takesComplex();
    Family& promotes(Promotion promotion);
    Family& domain(Domain domain);
    Family& kind(OperatorKind kind);
    Family& explainedBy(Explainer explain);
    /// These give the named inputs the roles Control and Type.
    Family& controlledBy(PortNames names);
    Family& readsOnlyTypeOf(const char* name);

private:
    Operator& described() { return m_describesShared ? m_shared : m_registry.back(); }
    Port& input(std::string_view name);

    std::vector<Operator>& m_registry;
    const char* m_name;
    /// What `fromHereOn` has said.
    Operator m_shared;
    bool m_describesShared = false;
};

void addActivations(Family family);
void addArithmetic(Family family);
void addAttention(Family family);
void addBits(Family family);
void addComplex(Family family);
void addControl(Family family);
void addConvolutions(Family family);
void addCreation(Family family);
void addDetection(Family family);
void addFunctions(Family family);
void addIndexing(Family family);
void addLinearAlgebra(Family family);
void addLists(Family family);
void addLogic(Family family);
void addLosses(Family family);
void addNgrams(Family family);
void addNormalizations(Family family);
void addPixels(Family family);
void addOptimizers(Family family);
void addPooling(Family family);
void addQuantization(Family family);
void addRandom(Family family);
void addReductions(Family family);
void addResampling(Family family);
void addShapes(Family family);
void addSignals(Family family);
void addSlicing(Family family);
void addSolvers(Family family);
void addSorting(Family family);
void addSpectra(Family family);
void addSubscripts(Family family);
void addWarping(Family family);
/// Gives it the attribute `promote`, if it has a promotion.
void addPromotion(Operator& definition);

} // namespace backstep::ops
