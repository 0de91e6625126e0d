"""The built-in models. To add one, write its graph in a module here and list it below."""

from workers.models.model import Model
from workers.models.zoo import decoder, framework_study, jointdnn, paradnn, real, transformer

MODELS: dict[str, Model] = {
    model.name: model
    for module in (paradnn, transformer, decoder, framework_study, jointdnn, real)
    for model in module.MODELS
}
