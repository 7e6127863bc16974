#pragma once

#include "core/ops/Operator.h"

/// Explainers for operators whose first operand holds matrices. Values are counted from 1, as LAPACK counts them.
namespace backstep::ops {

/// "The matrix 'a' has rank 2 of 3..."
std::string explainLowRank(const Call& call, const Incident& incident);
/// "Element 2 on the diagonal of 'a' is 0."
std::string explainZeroOnDiagonal(const Call& call, const Incident& incident);
/// "The matrix 'covariance' has the eigenvalue -0.03."
std::string explainIndefinite(const Call& call, const Incident& incident);
/// "Singular values 1 and 2 of 'points' are equal..."
std::string explainEqualSingularValues(const Call& call, const Incident& incident);
std::string explainEqualEigenvalues(const Call& call, const Incident& incident);

} // namespace backstep::ops
