"""What the results of both jobs share: folders, doubt flags, pages and charts."""
