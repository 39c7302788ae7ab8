from tests.models.llama import local_model

__all__ = ["local_model"]
