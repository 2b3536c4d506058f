"""The dialect that a chat template holds, learned by rendering small conversations with it."""
