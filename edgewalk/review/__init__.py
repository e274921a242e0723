"""`edgewalk review`: a server and a page for checking and correcting a cohort."""
