"""The reducers and classifiers of the workbench.

Methods take the number of rows and columns, and of the rarest class.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from napari_lymphcad.core.methods import Settings, Step, choice_setting, setting

REDUCE: Step[list[Any]] = Step("reduce", "Reduction")
CLASSIFY: Step[Any] = Step("classify", "Classifier")


class Size(NamedTuple):
    rows: int
    columns: int
    rarest: int


@dataclass(frozen=True, kw_only=True)
class KeptSettings(Settings):
    kept: int = setting(16, "Kept", "How many features or components remain.", 2, 200)


@dataclass(frozen=True, kw_only=True)
class PenaltySettings(Settings):
    flexibility: float = setting(1.0, "Flexibility", "Lower resists noise; higher follows the examples.", 0.01, 20)


@dataclass(frozen=True, kw_only=True)
class SvmSettings(PenaltySettings):
    kernel: str = choice_setting("rbf", "Kernel", "Curved or straight boundaries.", "rbf", "linear")


@dataclass(frozen=True, kw_only=True)
class NeighborSettings(Settings):
    neighbors: int = setting(9, "Neighbors", "How many of the nearest examples vote.", 1, 50)


@dataclass(frozen=True, kw_only=True)
class ShrinkSettings(Settings):
    shrinkage: float = setting(0.2, "Shrinkage", "Raise it when there are few examples per feature.", 0.01, 1)


@dataclass(frozen=True, kw_only=True)
class DepthSettings(Settings):
    depth: int = setting(6, "Depth", "The most questions asked in a row.", 1, 20)


@dataclass(frozen=True, kw_only=True)
class MlpSettings(Settings):
    units: int = setting(32, "Hidden units", "Of its one hidden layer.", 4, 256)


@REDUCE.method("none", "None")
def unreduced(size: Size, settings: Settings) -> list[Any]:
    """For most classifiers, which cope with many features."""
    return []


@REDUCE.method("pca", "PCA")
def pca(size: Size, settings: KeptSettings) -> list[Any]:
    """For features that repeat each other: keeps the directions that vary most."""
    from sklearn.decomposition import PCA

    return [PCA(min(settings.kept, size.rows, size.columns), random_state=0)]


@REDUCE.method("lda", "LDA")
def discriminants(size: Size, settings: ShrinkSettings) -> list[Any]:
    """For a simple classifier after it: keeps the few directions that part the classes."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    return [LinearDiscriminantAnalysis("eigen", settings.shrinkage)]


@REDUCE.method("pca-lda", "PCA, then LDA")
def pca_then_lda(size: Size, settings: KeptSettings) -> list[Any]:
    """For more features than examples, where LDA alone would fit noise."""
    return [*pca(size, settings), *discriminants(size, ShrinkSettings(shrinkage=0.01))]


@REDUCE.method("rfe", "Recursive elimination")
def elimination(size: Size, settings: KeptSettings) -> list[Any]:
    """For a few features that keep their meaning: drops the least useful, again and again."""
    from sklearn.feature_selection import RFE
    from sklearn.linear_model import RidgeClassifier

    return [
        RFE(
            RidgeClassifier(10, class_weight="balanced"),
            n_features_to_select=min(settings.kept, size.columns),
            step=0.1,
        )
    ]


@REDUCE.method("spectral", "Spectral embedding")
def spectral(size: Size, settings: KeptSettings) -> list[Any]:
    """For grades that shade into each other: unrolls the graph of nearest neighbors."""
    from napari_lymphcad.learn.neighbors import ExtendedEmbedding

    return [ExtendedEmbedding(settings.kept)]


@CLASSIFY.method("logistic", "Logistic regression")
def logistic(size: Size, settings: PenaltySettings) -> Any:
    """For most tasks, and above all for embeddings."""
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(C=settings.flexibility * 10 / size.columns, max_iter=300)


@CLASSIFY.method("svm", "Support vector machine")
def svm(size: Size, settings: SvmSettings) -> Any:
    """For a few thousand examples with a curved boundary."""
    from sklearn.svm import SVC

    return SVC(C=settings.flexibility, kernel=settings.kernel, max_iter=200_000)


@CLASSIFY.method("knn", "k nearest neighbors")
def nearest_neighbors(size: Size, settings: NeighborSettings) -> Any:
    """For many examples and few features."""
    from sklearn.neighbors import KNeighborsClassifier

    return KNeighborsClassifier(min(settings.neighbors, size.rarest))


@CLASSIFY.method("wnd", "Weighted neighbor distance")
def weighted_distance(size: Size, settings: Settings) -> Any:
    """For hundreds of features of which few matter: each counts by its Fisher score (Orlov et al. 2008)."""
    from napari_lymphcad.learn.neighbors import WeightedNeighborDistance

    return WeightedNeighborDistance()


@CLASSIFY.method("lda", "Linear discriminant")
def linear_discriminant(size: Size, settings: ShrinkSettings) -> Any:
    """For few examples, in classes of like spread."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    return LinearDiscriminantAnalysis("lsqr", settings.shrinkage)


@CLASSIFY.method("qda", "Quadratic discriminant")
def quadratic_discriminant(size: Size, settings: ShrinkSettings) -> Any:
    """For a tight class within a broad one."""
    from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

    return QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=settings.shrinkage, tol=0)


@CLASSIFY.method("bayes", "Naive Bayes")
def naive_bayes(size: Size, settings: Settings) -> Any:
    """For features that are independent, as after PCA."""
    from sklearn.naive_bayes import GaussianNB

    return GaussianNB(var_smoothing=1e-3)


@CLASSIFY.method("tree", "Decision tree")
def tree(size: Size, settings: DepthSettings) -> Any:
    """For classes that a few cut-offs part."""
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(max_depth=settings.depth, random_state=0)


@CLASSIFY.method("forest", "Random forest")
def forest(size: Size, settings: Settings) -> Any:
    """For features of mixed kinds, with nothing to tune."""
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(80, min_samples_leaf=2, random_state=0)


@CLASSIFY.method("boosting", "Gradient boosting")
def boosting(size: Size, settings: DepthSettings) -> Any:
    """For many thousands of examples."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    leaf = min(max(size.rarest // 4, 1), 20)
    return HistGradientBoostingClassifier(
        max_iter=60, max_depth=settings.depth, min_samples_leaf=leaf, max_bins=63, max_features=0.3, random_state=0
    )


@CLASSIFY.method("mlp", "Multilayer perceptron")
def perceptron(size: Size, settings: MlpSettings) -> Any:
    """For many examples with a smooth, curved boundary."""
    from sklearn.neural_network import MLPClassifier

    return MLPClassifier((settings.units,), alpha=0.1, learning_rate_init=0.01, max_iter=80, random_state=0)


@CLASSIFY.method("vote", "Majority vote")
def vote(size: Size, settings: Settings) -> Any:
    """For steadier results: logistic regression, a forest and nearest neighbors vote, each by how sure it is."""
    from sklearn.ensemble import VotingClassifier

    voters = [
        (name, CLASSIFY.run(size, settings=CLASSIFY.settings({"method": name})))
        for name in ("logistic", "forest", "knn")
    ]
    return VotingClassifier(voters, voting="soft")
