"""The graph, operations on partitions, and size limits."""
